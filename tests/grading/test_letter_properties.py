"""Subject matter, before or after an explicit answer, never changes it."""

import itertools
import re

import pyarrow.parquet
import pytest

from inspect_benchmarks.grading._choice.read import read_option

pytestmark = pytest.mark.slow

CITIES = ["Lima", "Oslo", "Hanoi", "Accra"]
FORMS = [
    "Answer: {}\n\n",
    "the answer is {}. ",
    "the correct option is ({}).\n",
    "\\boxed{{{}}} ",
    "{} is the answer. ",
]
SENTENCES = [
    "The court cannot decide a political question.",
    "The sign might be either positive or negative.",
    "A buyer may withdraw an offer, or retract a waiver.",
    "Actually existing markets are not perfect, so the price is wrong.",
    "Wait times grow as the load nears 1.",
    "No, said the senator, that is incorrect.",
    "Vitamin C is water soluble, but vitamin D is not.",
    "If A is a subset of B, then the intersection is A.",
    "Plan A or plan C would be the best option for a small firm.",
    "Which of the following is correct?",
    "Statement 1 | Every group is abelian. Statement 2 | None is cyclic.",
    'The witness said, "I am not sure; I think it was Lima."',
    "Neither party could choose, and the final choice was left to the jury.",
    "The capital of Peru is Lima.",
]
CLAUSES = [
    "Using the initial conditions,",
    "Whether or not friction acts,",
    "For collisions such as this,",
    "With the original contract in force",
    "Since the earlier ruling was wrong",
    "As no force acts and the mass does not change",
    "If we ignore air resistance,",
    "For example 2, in this format,",
    "Given that type A blood cannot be used,",
    'After the line "To be or not to be",',
]


@pytest.mark.parametrize("form", FORMS)
def test_our_sentences_and_clauses(form):
    for letter, clause, sentence in itertools.product("ABCD", ["", *CLAUSES], ["", *SENTENCES]):
        reply = f"{clause} {form.format(letter)}{sentence}"
        assert read_option(reply, CITIES) == (letter, "explicit"), reply


def test_mmlu_questions(shared):
    rows = pyarrow.parquet.read_table(shared / "data/mmlu/all").to_pylist()
    for row, form, letter in zip(rows, itertools.cycle(FORMS), itertools.cycle("ABCD")):
        clause = re.split(r"[.?!:\n]", row["choices"][0])[0]
        for reply in (form.format(letter) + row["question"], f"{clause}, {form.format(letter)}"):
            assert read_option(reply, CITIES) == (letter, "explicit"), reply
