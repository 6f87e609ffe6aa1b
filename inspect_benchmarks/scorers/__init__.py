"""Scorers that work in any Inspect task, and the judge, which also works outside one."""

from .boxed import boxed_answer
from .frontierscience import frontierscience_answer
from .judge import Judge
from .judge_model import JudgeFailed
from .judged import hle_answer, judged_answer
from .letter import chosen_letter
from .panel import Ruling

__all__ = [
    "Judge",
    "JudgeFailed",
    "Ruling",
    "boxed_answer",
    "chosen_letter",
    "frontierscience_answer",
    "hle_answer",
    "judged_answer",
]
