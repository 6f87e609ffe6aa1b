"""Rules of the maths grader that hold for whole families of answers."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from inspect_benchmarks._workers import TooCostly
from inspect_benchmarks.grading import grade_math
from inspect_benchmarks.grading._math.boxes import last_box
from inspect_benchmarks.grading._math.grade import same_math

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
factors = st.integers(1, 6)
numbers = st.integers(-99, 99)
names = st.sampled_from([*"fghuyaeinEFPT", r"\phi", r"\zeta", "v_0", "f'", "f^{-1}"])
variables = st.sampled_from(["x", "t", "n", "a", r"\theta"])


@settings(seeded, max_examples=300)
@given(names, factors, factors, st.integers(0, 6), st.integers(0, 6), st.sampled_from(["", "x"]))
def test_calls_are_equal_only_if_arguments_and_factors_agree(f, a, b, x, y, variable):
    first, second = f"{a}{f}({x}{variable})", rf"{f}\left({y}{variable}\right) \cdot {b}"
    assert same_math(first, second) is ((a, x) == (b, y))
    assert not same_math(f"{a + 1}{f}({x}{variable})", f"{f}({(a + 1) * x}{variable})")


@seeded
@given(st.sampled_from([*"fghEFPT", r"\phi"]), st.integers(2, 9), factors)
def test_a_factor_does_not_move_into_a_shifted_argument(f, a, shift):
    assert same_math(f"{a}{f}(x+{shift})", f"{f}({shift}+x)*{a}")
    assert not same_math(f"{a}{f}(x+{shift})", f"{f}({a}x+{a * shift})")


@seeded
@given(variables, variables, factors, factors)
def test_the_name_of_a_dummy_variable_does_not_matter(old, new, a, b):
    assert same_math(f"f({new}) = {b} + {a}{new}", f"f({old}) = {a}{old} + {b}")
    assert same_math(f"f({new}) = {b} + {a}{old}", f"f({old}) = {a}{old} + {b}") is (old == new)


@seeded
@given(numbers, numbers.filter(bool), numbers)
def test_scaling_an_inequality_by_a_negative_number_turns_it(bound, factor, shift):
    left, right = f"{factor}x + ({shift})", factor * bound + shift
    for target in (f"x < {bound}", rf"(-\infty, {bound})"):
        assert [same_math(f"{left} {sign} {right}", target) for sign in ("<", ">", "<=")] == [
            factor > 0,
            factor < 0,
            False,
        ]


@seeded
@given(st.lists(numbers, min_size=2, max_size=5, unique=True), st.sampled_from([", ", " and ", " or "]))
def test_a_list_in_several_boxes_is_the_whole_list(values, link):
    reply = "The solutions are " + link.join(rf"$\boxed{{{value}}}$" for value in values) + "."
    assert grade_math(reply, ", ".join(map(str, sorted(values))))
    assert not any(grade_math(reply, value) for value in values)


@seeded
@given(numbers, numbers, st.sampled_from([r"{} \text{{ (i.e., {})}}", "{} (= {})", r"{} \text{{ (or }} {})"]))
def test_an_aside_cannot_offer_a_second_value(a, b, form):
    assume(a != b)
    assert same_math(form.format(a, f"{2 * a}/2"), a)
    assert not same_math(form.format(a, b), a) and not same_math(form.format(a, b), b)


PIECES = [
    *(r"\text{ is }", r"\text{ (i.e., }", r"\text{ m}", r"\text{ for integer }", r"\in\mathbb{Z}", r"\angle ", r"\pm"),
    *(r"\frac{dy}{dx}", r"\int_0^1", r"\begin{pmatrix}", r"\end{pmatrix}", r"\infty", r"\{", r"\}", r"\le", r"\approx"),
    *("f(", "f(x)=", "x=", "_{", "^{", "x_1", "2", "0.5", "AB", *"()[]{}<=,:|'!°% xyk"),
]
answers = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


@settings(seeded, max_examples=800)
@given(answers, st.one_of(answers, st.sampled_from(["f(x)=x", "x<2", "x=y=1", "2f(1)", "1, 2"])))
def test_no_pair_of_answers_raises(first, second):
    assert grade_math(rf"\boxed{{{first}}}", second) in (True, False)
    assert grade_math(rf"\boxed{{{second}}}", first) in (True, False)


@pytest.mark.parametrize("target", [0, -7, 10**5000], ids=["zero", "negative", "long"])
def test_an_integer_target(target):
    written = {0: "0.0", -7: r"-\sqrt{49}"}.get(target, "10^{5000}")
    assert grade_math(rf"\boxed{{{written}}}", target) and same_math(written, target)
    assert not grade_math(rf"\boxed{{{written}}}", target + 1)


@pytest.mark.parametrize("target", [0.1, None, True, ["7"]])
def test_any_other_target_is_refused_even_without_a_box(target):
    with pytest.raises(TypeError, match="string or an integer"):
        grade_math("No box.", target)


def test_an_empty_answer_equals_nothing():
    assert not same_math("", "") and not same_math(" ", "0") and not same_math("0", "")


@pytest.mark.parametrize("pair", [("x+" * 3000 + "x", "7"), ("7", "x+" * 3000 + "x")], ids=["answer", "target"])
def test_an_overlong_answer_is_too_costly(pair):
    with pytest.raises(TooCostly, match="characters"):
        same_math(*pair)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (r"\boxed{ 7 }", "7"),
        (r"So $x = \boxed{1}$ and $y = \boxed{2}$.", "x =1, y =2"),
        (r"It is not \boxed{7}.", None),
        (r"\boxed{7}. No, that is wrong.", None),
    ],
)
def test_last_box(text, answer):
    assert last_box(text) == answer
