"""Inspect's entry point. Every `inspect` command loads it, so nothing here may import anything heavy."""

from ._logprob.checkpoint import CheckpointAPI
from .tasks import frontierscience, gpqa_diamond, hle, matharena, mmlu, mmlu_pro

__all__ = ["CheckpointAPI", "frontierscience", "gpqa_diamond", "hle", "matharena", "mmlu", "mmlu_pro"]
