"""Scorers that work in any Inspect task, and the judge, which also works outside one."""

from ._boxed import boxed_answer
from ._frontierscience import frontierscience_answer
from ._judge import Judge
from ._judge_model import JudgeFailed
from ._judged import hle_answer, judged_answer
from ._letter import chosen_letter
from ._panel import Ruling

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
