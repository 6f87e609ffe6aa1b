import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_benchmarks.grading import grade_math, read_choice, read_confidence, read_points, read_verdict
from inspect_benchmarks.grading._final_answer import match_answer, stated_answer

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
small = st.integers(2, 60)
PIECES = [
    *(
        r"\boxed{",
        r"\frac",
        r"\sqrt",
        r"\text{",
        r"\left(",
        r"\right]",
        r"\lfloor",
        r"\rfloor",
        r"\binom",
        r"\log",
        r"\sum_",
    ),
    *(r"\pm", r"\le", r"\cup", r"\infty", r"\{", r"\}", r"\overline", r"\over", r"\begin{pmatrix}", r"\mod", r"\max("),
    *("Answer:", "VERDICT:", "Confidence:", '"correct":', "<think>", "</think>", " or ", " is ", "A", "B.", "(C)"),
    *"{}()[]^_!|=<,./-%&\\\n 0179nxei²½√٣⟦⟧\0\ud800",
]
texts = st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=12).map("".join))


def check(target, rewritten, perturbed):
    assert [form for form in rewritten + perturbed if grade_math(rf"\boxed{{{form}}}", target)] == rewritten


@seeded
@given(st.integers(1, 10**40))
def test_integers(n):
    grouped = f"{n:,}"
    spellings = [grouped.replace(",", separator) for separator in (",", "{,}", r"\,", " ")]
    check(
        str(n), [*spellings, f"{n}.0", f"x = {n}.", f"{n - 1} + 1"], [str(n + 1), f"-{n}", f"{n}.000000001", rf"{n}\%"]
    )


@seeded
@given(st.integers(1, 10**12), st.integers(2, 10**12), small)
def test_fractions(p, q, k):
    rewritten = [f"{p * k}/{q * k}", rf"\dfrac{{{p + q}}}{{{q}}} - 1", rf"{p} \cdot {q}^{{-1}}"]
    check(rf"\frac{{{p}}}{{{q}}}", rewritten, [f"{p * 10**20 + 1}/{q * 10**20}", rf"\frac{{{p}}}{{{q + 1}}}"])


@seeded
@given(small, st.sampled_from([2, 3, 5, 6, 7, 10, 11]))
def test_radicals(a, b):
    rewritten = [rf"\sqrt{{{a * a * b}}}", f"{a}√{b}", rf"\frac{{{a * b}}}{{\sqrt{{{b}}}}}"]
    check(rf"{a}\sqrt{{{b}}}", rewritten, [repr(a * math.sqrt(b)), rf"\sqrt{{{a * a * b} + 10^{{-60}}}}"])


@seeded
@given(small, st.integers(3, 10**9))
def test_powers_of_any_size(base, half):
    rewritten = [f"{base * base}^{{{half}}}", rf"{base} \cdot {base}^{{{2 * half - 1}}}"]
    check(f"{base}^{{{2 * half}}}", rewritten, [f"{base}^{{{2 * half}}} - 1", f"{base}^{{{2 * half + 1}}}"])


@seeded
@given(small, small)
def test_expressions_in_a_variable(a, b):
    check(f"(n+{a})(n+{b})", [f"n^2 + {a + b}n + {a * b}"], [f"n^2 + {a + b}n + {a * b + 1}", f"(m+{a})(m+{b})"])
    check(rf"\lceil n/{a} \rceil", [rf"\lfloor (n+{a - 1})/{a} \rfloor"], [rf"\lfloor (n+{a})/{a} \rfloor"])


@seeded
@given(st.lists(st.integers(-99, 99).map(str), min_size=2, max_size=5, unique=True))
def test_order_matters_in_tuples_only(items):
    forward, backward = ", ".join(items), ", ".join(reversed(items))
    check(forward, [backward, rf"\{{{backward}\}}"], [", ".join(items[1:]), f"{forward}, 100"])
    check(f"({forward})", [rf"\left({forward}\right)"], [f"({backward})"])


@settings(seeded, max_examples=1500)
@given(texts, st.lists(texts, max_size=4))
def test_no_reader_raises(text, choices):
    assert read_choice(text, choices) in (None, *"ABCD"[: len(choices)])
    assert read_verdict(text) in (None, True, False)
    assert 0 <= (read_points(text) or 0) <= 10 and 0 <= (read_confidence(text) or 0) <= 100
    assert match_answer(stated_answer(text) or text, "2n") in (None, "text", "symbolic")


@settings(seeded, max_examples=600)
@given(texts, st.one_of(texts, st.sampled_from(["2n", "(1,2]", "x=3"])))
def test_grade_math_never_raises(text, target):
    assert grade_math(rf"\boxed{{{text}}}", target) in (True, False)
