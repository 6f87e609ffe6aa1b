"""Inspect's entry point. Every `inspect` command loads it, so nothing here may import anything heavy."""

from ._logprob.checkpoint import CheckpointAPI
from .tasks.apex_shortlist import apex_shortlist
from .tasks.frontierscience import frontierscience
from .tasks.hle import hle
from .tasks.mmlu import mmlu
from .tasks.mmlu_pro import mmlu_pro

__all__ = ["CheckpointAPI", "apex_shortlist", "frontierscience", "hle", "mmlu", "mmlu_pro"]
