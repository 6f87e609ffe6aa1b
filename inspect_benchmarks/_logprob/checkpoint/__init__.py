"""The `checkpoint/` provider: a local Hugging Face model, scored by log-probability."""

from .provider import PROVIDER, TOKENS_CUT, CheckpointAPI, Scoring, request_for

__all__ = ["PROVIDER", "TOKENS_CUT", "CheckpointAPI", "Scoring", "request_for"]
