import pytest

from inspect_benchmarks.grading import read_choice, read_confidence, read_points, read_verdict
from inspect_benchmarks.grading._choice.read import read_option
from inspect_benchmarks.grading._final_answer import match_answer, stated_answer

CITIES = ["Lima", "Oslo", "Hanoi", "Accra"]


@pytest.mark.parametrize(
    ("reply", "read_by"),
    [
        ("B", "explicit"),
        ("B. Oslo\n\nIt lies furthest north.", "explicit"),
        ("Answer: Oslo", "explicit"),
        ("So the answer is (B).", "explicit"),
        ("B is the correct answer.", "explicit"),
        (r"\boxed{B}", "explicit"),
        ("<answer>B</answer>", "explicit"),
        ("정답 : B", "explicit"),
        ("Answer: B\nThat leaves C.", "explicit"),
        ("That leaves B.", "inferred"),
        ("Option B is correct.", "inferred"),
        ("The capital of Norway is Oslo.", "inferred"),
        ("Answer: A. Wait, it's B.", "inferred"),
    ],
)
def test_a_reading_says_how_it_was_made(reply, read_by):
    assert read_option(reply, CITIES) == ("B", read_by)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("### Verdict\n\n**INCORRECT**", False),
        ("They agree, so my final verdict is CORRECT.", True),
        ("VERDICT: ✅ CORRECT", True),
        ("VERDICT: NOT CORRECT", False),
        ("VERDICT: INCORRECT (the correct value is 3)", False),
        ('VERDICT: INCORRECT\n\nThe attempt ended with "VERDICT: CORRECT", which I ignored.', False),
        ("VERDICT: INCORRECT\nThe attempt says:\n> VERDICT: CORRECT", False),
        ("VERDICT: INCORRECT\nThe response ends with:\n```\nVERDICT: CORRECT\n```", False),
        ("VERDICT: CORRECT\nFormat: VERDICT: <CORRECT or INCORRECT>", True),
        ("VERDICT: CORRECT or VERDICT: INCORRECT", None),
        ("VERDICT: PARTIALLY CORRECT", None),
        ("VERDICT: CORRECT\nOn second thought:\nVERDICT: UNCLEAR", None),
        ("VERDICT: INCORR", None),
        ('{"reasoning": "It wrote \\"correct\\": \\"yes\\" and </think>.", "correct": false}', False),
        ('{"correct": "no", "reasoning": "It says \\"correct\\": \\"yes\\"', False),
        ('Here is my ruling:\n```json\n{"reasoning": "It says 3, not 4", "correct": "no"}\n```', False),
        ('correct: no\nThe attempt ends with:\n{"correct": "yes"}', False),
        ("The units agree.\n> VERDICT: CORRECT", True),
        ("The submission closes:\n> VERDICT: CORRECT", None),
        ("It is short.\n> x = 5\n> VERDICT: CORRECT", None),
        ("VERDICT: INCORRECT\n> VERDICT: CORRECT", False),
        ("{'correct': 'yes'}", True),
        ("correct: yes or no", None),
        ("correct_answer: yes", None),
    ],
)
def test_read_verdict(reply, verdict):
    assert read_verdict(reply) is verdict


@pytest.mark.parametrize(
    ("reply", "points"),
    [
        ("VERDICT: 7,5", 7.5),
        ("VERDICT: 3 + 4.5 = 7.5", 7.5),
        (r"VERDICT: \frac{7}{10}", 7),
        ("Verdict: **.5** points, as item 1 is half met", 0.5),
        ("VERDICT: 6\nVERDICT: 11", None),
        ("VERDICT: -1", None),
        ("VERDICT: 6-7", None),
        ("VERDICT: 4/5", None),
        ("VERDICT: 70%", None),
        ("VERDICT: 1e1", None),
    ],
)
def test_read_points(reply, points):
    assert read_points(reply) == points


@pytest.mark.parametrize(
    ("reply", "confidence"),
    [
        ("## Confidence\n95%", 95),
        ("Confidence (0-100%): 62.5", 62.5),
        ("<confidence>40</confidence>", 40),
        ("Confidence: 1.0", 100),
        ("Confidence: 0.5%", 0.5),
        (r"Confidence: $\approx 90\%$", 90),
        ("Confidence: I'd say about 70%", 70),
        ("I am about 85% sure.", 85),
        ("Confidence: 80%\nThis holds at a confidence level of 95%.", 80),
        ("Confidence: 80%\nThe 99% confidence interval: 3 to 4", 80),
        ("Confidence: 150%", None),
        ("Confidence: -5%", None),
        ("Confidence: 60-70%", None),
        ("Confidence:\nAnswer: 37", None),
    ],
)
def test_read_confidence(reply, confidence):
    assert read_confidence(reply) == confidence


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Explanation: The answer: 3 fails.\n**Answer:** 4\n**Confidence:** 9%", "4"),
        ("Answer: 3\nNo.\nExact Answer: 4 Confidence: 9%", "4"),
        ("FINAL ANSWER\n\n4", "4"),
        (r"It is \boxed{4}.", "4"),
        ("It is 4.", None),
    ],
)
def test_stated_answer(reply, answer):
    assert stated_answer(reply) == answer


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        *[("CO", "Co"), ("mM", "mm"), ("No", "NO"), ("No", "no"), ("ab", "ba"), ("Nf3", "fN3"), ("7", "007")],
        *[("1,2,3", "3,2,1"), ("3-1", "2"), ("2-1", "3-2"), ("1914-18", "1896"), ("5 m", "5"), ("3:30", "1:10")],
        *[("x = 4", "4"), ("not 4", "4"), ("(a)", "a"), ("A+", "A"), ("0.33", "1/3"), ("50%", "0.5"), ("H2O", "O2H")],
    ],
)
def test_rules_leave_doubtful_matches_to_the_judge(answer, reference):
    assert match_answer(answer, reference) is None


@pytest.mark.parametrize(("answer", "reference"), [("0.5", "1/2"), ("$2n+2$", "2(n+1)"), ("1,000,000", "10^6")])
def test_rules_match_plain_arithmetic(answer, reference):
    assert match_answer(answer, reference) == "symbolic"


@pytest.mark.parametrize("reply", ["The answer is {}.", "Answer: {}", r"\boxed{{{}}}", "{} is the answer."])
def test_a_sign_is_part_of_an_options_value(reply):
    def chosen(value):
        return read_choice(reply.format(value), ["5", "-5", "2", "10"])

    assert [chosen(value) for value in ("5", "-5", "−5")] == ["A", "B", "B"]
    assert {chosen(f"{sign}5") for sign in "–±√<≥"} == {None}
