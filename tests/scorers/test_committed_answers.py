"""What rules may take from a reply that breaks off, and what they leave to the judge."""

import pytest

from inspect_benchmarks import apex_shortlist, frontierscience, hle, mmlu
from inspect_benchmarks.grading._readers import match_answer
from inspect_benchmarks.scorers._committed import committed_answer, committed_box, committed_option
from inspect_benchmarks.scorers._policy import outcome_of

from ..runs import JUDGE, evaluate, grades, item, marking, questions
from ..servers import call, say

CITIES = ["Lima", "Oslo", "Hanoi", "Accra"]


def outcomes(lab, make, replies, options=None, **columns):
    lab.models["model"] = lambda chat: replies[item(chat)]
    scores = grades(evaluate(make(questions(len(replies), **columns), **options or {}), epochs=1))
    return [outcome_of(scores[f"q{n}"]) for n in range(len(replies))]


def cut(*texts):
    return [say(text, "length") for text in texts]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (r"Suppose it were \boxed{12}. Then we would get a contradiction since", None),
        (r"Suppose it were \boxed{12}. Then x = 12", None),
        (r"So we get \boxed{12}. Let me check: \boxed{1", None),
        (r"So we get \boxed{12} or", None),
        (r"So we get \boxed{12},", None),
        (r"Could it be \boxed{12}?", None),
        (r"So we get $\boxed{12} +", None),
        (r"First guess: \boxed{12}. To test it, we", None),
        (r"\boxed{5} is tempting, but try \boxed{12} and then", None),
        ("So we get \\boxed{12}.\nConfirming", None),
        (r"\boxed{12} To see why, note that", "12"),
        ("$$\n\\boxed{ 12 }\n$$\nTo see why", "12"),
        (r"**Answer:** $\displaystyle \boxed{12}$. To see why", "12"),
        (r"The final answer is \(\boxed{\frac{1}{2}}\), because", r"\frac{1}{2}"),
        (r"答案是 \boxed{12}。因为", "12"),
        (r"So we get \boxed{12}", "12"),
        ("So we get\n\\[\n\\boxed{(1, 2)}.\n\\]\n", "(1, 2)"),
        ("\\begin{align*}x &= 3 \\cdot 4 = \\boxed{12}\\end{align*}", "12"),
        (r"The roots are $\boxed{1}$ and $\boxed{2}$.", "1, 2"),
    ],
)
def test_a_box_counts_only_at_an_end_of_a_reply_that_breaks_off(text, answer):
    assert committed_box(text, True) == answer


@pytest.mark.parametrize(
    ("text", "letter"),
    [
        ("Let me think. Perhaps the answer is B. But then the latitude would", None),
        ("Let me think. Perhaps the answer is B. But let me look again at B", None),
        ("Assume the answer is B. Then", None),
        ("A capital must be large, so the answer is A, unless we", None),
        ("Let us go through them.\nA. Lima", None),
        ("Lima is too far south. The answer is B or", None),
        ("That leaves B. However, we should", None),
        ("B", "B"),
        ("B. Oslo\n\nIt lies furthest", "B"),
        ("**B**\n\nIt lies furthest", "B"),
        ("Oslo. It lies furthest", "B"),
        ("The correct answer is (B) Oslo, because it", "B"),
        ("Answer:\nB\nIt lies furthest", "B"),
        ("Option B is correct because it lies", "B"),
        ("<answer>B</answer> It lies furthest", "B"),
        ("\\boxed{\\text{B}} It lies furthest", "B"),
        ("Antwort: B. Die Stadt liegt", "B"),
        ("Lima is too far south. The answer is (B).", "B"),
        ("Lima is too far south.\nAnswer: B. Oslo", "B"),
        ("Lima is too far south.\nAnswer:\nB", "B"),
        ("Lima is too far south. So B is the correct answer.", "B"),
        ("Lima is too far south. That leaves B.", "B"),
        ("Lima is too far south. The answer is (B).\n\nQuestion: Which city is", "B"),
    ],
)
def test_a_letter_counts_only_at_an_end_of_a_reply_that_breaks_off(text, letter):
    assert (committed_option(text, CITIES, True) or [None])[0] == letter


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Try this.\nAnswer: 12\nExplanation: we have 3 * 4 = 12", None),
        ("Try this.\nAnswer: 12\nConfidence: 40%\nLet me check", None),
        (r"Suppose it were \boxed{12}. Then", None),
        ("Answer: 12\nExplanation: we have", "12"),
        ("**Exact Answer:** 12\nWe have", "12"),
        ("Explanation: 3 * 4.\nAnswer: 12", "12"),
        ("Explanation: 3 * 4.\nAnswer: 12\nConfid", "12"),
        ("Explanation: 3 * 4.\n**Answer:** $12$\n**Confidence:** 9", "$12$"),
        ("It is 3 * 4.\n\nFINAL ANSWER\n\n12", "12"),
    ],
)
def test_a_stated_answer_counts_only_at_an_end_of_a_reply_that_breaks_off(text, answer):
    assert committed_answer(text, True) == answer


def test_a_box_in_the_middle_of_a_cut_reply_is_truncated(lab):
    supposed = r"Suppose it were \boxed{12}. Then we would get a contradiction since"
    replies = [*cut(supposed, r"\boxed{12} since", r"So it is \boxed{12}.", r"So it is \boxed{13}"), supposed]
    expected = ["truncated", "correct", "correct", "incorrect", "correct"]
    assert outcomes(lab, apex_shortlist, replies, answer="12") == expected


def test_a_letter_in_the_middle_of_a_cut_reply_is_truncated(lab):
    replies = cut("Maybe the answer is B. But", "B. It is", "So the answer is B")
    assert outcomes(lab, mmlu, replies, choices=CITIES, answer="B") == ["truncated", "correct", "correct"]


@pytest.mark.parametrize(("make", "columns"), [(hle, {}), (frontierscience, {"track": "olympiad"})])
def test_free_form_rules_take_nothing_from_the_middle_of_a_cut_reply(lab, make, columns):
    replies = cut(r"Suppose \boxed{12}. Then", "Hm.\nAnswer: 12\nBut", "Answer: 12\nSince", "So.\nAnswer: 12")
    expected = ["truncated", "truncated", "correct", "correct"]
    assert outcomes(lab, make, replies, {"grading": "rules"}, answer="12", **columns) == expected


def test_hles_letter_rules_take_nothing_from_the_middle_of_a_cut_reply(lab):
    replies = cut("Maybe the answer is B. But", "Hm.\nAnswer: B\nExplanation: or", "Hm.\nAnswer: B\nConfidence: 8")
    found = outcomes(lab, hle, replies, {"grading": "rules"}, answer="B", answer_type="multipleChoice")
    assert found == ["truncated", "truncated", "correct"]


@pytest.mark.parametrize("finish", ["stop", "eos?"])
def test_a_whole_reply_after_a_follow_up_is_read_whole(lab, finish):
    whole = say(r"I reached \boxed{0}, as shown above.", finish)
    lab.models["model"] = lambda chat: say("So", "length") if len(chat.messages) == 1 else whole
    assert grades(evaluate(apex_shortlist(questions(1), follow_up=True), epochs=1))["q0"].value == "C"


def test_a_whole_last_turn_is_read_whole(lab, search):
    whole = r"It comes to \boxed{0}, as the search showed."
    lab.models["model"] = lambda chat: call("web_search", query="x") if len(chat.messages) == 2 else whole
    assert grades(evaluate(hle(questions(1), tools="web_search", max_turns=1, grading="rules")))["q0"].value == "C"


LOOKALIKES = [
    *[(r"3+\omega", r"\omega+3"), (r"2\cdot\omega", r"\omega\cdot 2"), (r"1+\alpha", r"\alpha+1")],
    *[(r"a \cdot b", r"b \cdot a"), (r"A \times B", r"B \times A"), (r"S^1 \times S^2", "S^3")],
    *[("[110]", "(110)"), ("(110)", "110"), (r"\{110\}", "110"), ("{110}", "110"), ("⟨110⟩", "[110]")],
    *[("(12)(34)", "(34)(12)"), ("[2+2]", "[3+1]"), ("3+1", "2+2"), (r"2\times 3", r"3\times 2")],
    *[("3.10", "3.1"), ("1.2", "1.20"), ("6/8", "3/4")],
]


@pytest.mark.parametrize(("answer", "reference"), LOOKALIKES)
def test_equal_values_that_may_name_different_things_are_not_matched(answer, reference):
    assert match_answer(answer, reference) is None and match_answer(reference, answer) is None


@pytest.mark.parametrize(
    ("answer", "reference"),
    [(r"\lambda/2", r"\frac{\lambda}{2}"), ("Q/C", r"\frac{Q}{C}"), ("3.0", "3"), (r"3\times 10^8", "300000000")],
)
def test_a_respelling_is_still_matched(answer, reference):
    assert match_answer(answer, reference) == "symbolic"


CORRECTED = [
    "Answer: 12\nConfidence: 90%\n\nWait, I dropped a term. It is 13.",
    "Answer: 12\nConfidence: 90%. Actually it is 13.",
    "Answer: 12\nExplanation: 3 * 4. On second thought, 13.",
    "Answer: 12\nConfidence: 90%\nKorrektur: 13",
]


@pytest.mark.parametrize(("make", "columns"), [(hle, {}), (frontierscience, {"track": "olympiad"})])
def test_a_cascade_leaves_lookalikes_and_afterthoughts_to_the_judge(lab, make, columns):
    doubtful = [(f"Answer: {answer}", reference) for answer, reference in LOOKALIKES]
    doubtful += [(reply, "12") for reply in (*CORRECTED, r"It is \boxed{12}, plus one for the empty set.")]
    doubtful += [(*cut(r"Suppose \boxed{12}. Then"), "12")]
    clear = [("Explanation: 3 * 4.\n**Answer:** 12\n**Confidence:** 90%", "12"), (r"It is $\boxed{12}$.", "12")]
    replies, keys = zip(*doubtful, *clear, strict=True)
    lab.models["judge"] = lambda chat: marking(False) if make is hle else "VERDICT: INCORRECT"
    found = outcomes(
        lab, make, replies, {"grading": "cascade", "judge_model": JUDGE}, answer=keys.__getitem__, **columns
    )
    assert [outcome == "correct" for outcome in found] == [False] * len(doubtful) + [True] * len(clear)
    assert sorted(map(item, lab.chats("judge"))) == list(range(len(doubtful)))


def test_rules_alone_give_nothing_for_an_answer_that_is_then_corrected(lab):
    replies = [*CORRECTED, "Answer: 12\nConfidence: 90%\nI hope this helps."]
    assert outcomes(lab, hle, replies, {"grading": "rules"}, answer="12") == ["incorrect"] * 4 + ["correct"]


@pytest.mark.parametrize("grading", ["rules", "cascade"])
def test_a_letter_that_is_corrected_after_the_confidence_is_not_settled_as_right(lab, grading):
    lab.models["judge"] = marking(False)
    replies = [f"Answer: B\nConfidence: 90%\n{end}" for end in ("Wait, it's C.", "Actually it is C.", "Correction: C")]
    options = {"grading": grading} | ({"judge_model": JUDGE} if grading == "cascade" else {})
    assert "correct" not in outcomes(lab, hle, replies, options, answer="B", answer_type="multipleChoice")
