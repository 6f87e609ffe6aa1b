"""Labelled replies: the ones in cases/, and the shared ones where they are present."""

from pathlib import Path

import pytest

from ..cases import misgraded, read_cases

CASES = Path(__file__).parents[1] / "cases"
MISLABELLED = "sky_minerva/gemma-2-27b-it-265"  # labelled wrong, but it boxes exactly the target, with a unit


@pytest.mark.parametrize("path", sorted(CASES.rglob("*.jsonl")), ids=lambda path: str(path.relative_to(CASES)))
def test_our_cases(path):
    assert misgraded(path) == []


@pytest.mark.parametrize(
    "name", ["choice", "real_letters", "verdict", "confidence", "reply_forms", "math", "math_apex"]
)
def test_shared_cases(shared, name):
    assert misgraded(shared / "grading" / f"{name}.jsonl") == []


@pytest.mark.parametrize("name", ["real_math", "math_real"])
def test_no_wrong_real_answer_is_accepted_and_at_most_one_in_a_hundred_is_misgraded(shared, name):
    path = shared / "grading" / f"{name}.jsonl"
    errors = misgraded(path)
    assert {case["id"] for case in errors if not case["correct"]} <= {MISLABELLED}
    assert len(errors) <= len(read_cases(path)) / 100


def test_no_wrong_answer_is_accepted_in_the_rarer_forms(shared):
    assert [case for case in misgraded(shared / "grading" / "more_forms.jsonl") if not case["expected"]] == []
