"""The `checkpoint/` provider: a local Hugging Face model, scored by log-probability."""

from .provider import PROVIDER, CheckpointAPI, Scoring, request_for

__all__ = ["PROVIDER", "CheckpointAPI", "Scoring", "request_for"]
