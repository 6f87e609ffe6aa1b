"""Multiple-choice questions in the layout of MMLU."""

from ..runs import questions

CHOICES = ["red", "green", "blue", "None"]


def quiz(count=4, path="questions.jsonl", **columns):
    return questions(count, path, **{"choices": CHOICES, "answer": "B", "subject": "anatomy"} | columns)
