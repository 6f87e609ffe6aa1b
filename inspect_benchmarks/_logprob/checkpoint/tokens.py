"""From a prompt and its continuations to rows of tokens, by the rules of lm-eval."""

import functools
import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._errors import CallFailed, RunStopped

DEFAULT_CONTEXT = 2048
SHORTEST_PREFIX = 4  # tokens; fewer are not worth a pass of their own

Tokens = tuple[int, ...]
Wanted = tuple[int, int]  # a position in a row, and a token that may follow it


@dataclass(eq=False)
class Row:
    """One input to the model. Continuations that differ only in their last token share it."""

    tokens: Tokens
    shared: int  # how many of them other rows start with too
    wanted: set[Wanted] = field(default_factory=set)
    found: dict[Wanted, float] = field(default_factory=dict)
    error: str | None = None

    @functools.cached_property
    def prefix(self) -> Tokens:
        return self.tokens[: self.shared]

    @property
    def done(self) -> bool:
        return bool(self.found or self.error)


class Prompt(NamedTuple):
    rows: list[Row]
    continuations: dict[str, tuple[Row, list[Wanted]]]
    tokens_cut: int

    def logprobs(self) -> dict[str, float]:
        if error := next((row.error for row in self.rows if row.error), None):
            raise CallFailed(error)
        return {text: sum(row.found[key] for key in wanted) for text, (row, wanted) in self.continuations.items()}


class Encoder:
    def __init__(self, config: Any, tokenizer: Any, add_bos_token: bool | None) -> None:
        self._tokenizer, self._add_bos_token = tokenizer, add_bos_token
        config = getattr(config, "text_config", None) or config
        self._context = _context_length(config, tokenizer)
        # Past this length LongRoPE changes its frequencies, so a prefix computed alone would not match.
        rope = getattr(config, "rope_parameters", None) or {}
        is_long = rope.get("rope_type") == "longrope"
        self._longest_shared = rope.get("original_max_position_embeddings", 0) if is_long else self._context

    def encode(self, prompt: str, continuations: Sequence[str], shared: int) -> Prompt:
        """A continuation's tokens are what it adds to the prompt's. An input that is too long loses its start."""
        # With the next character, as white space at the end of a text is split in another way.
        texts = [prompt[: shared + 1], prompt, *(prompt + text for text in continuations)]
        start, context, *wholes = self._encode(texts)
        endings = [whole[len(context) :] for whole in wholes]
        if not (context and all(endings)) or len(set(endings)) < len(endings):
            raise RunStopped(
                f"The tokenizer cannot tell {', '.join(map(repr, continuations))} apart. Check that its files are "
                "with the checkpoint, or name another with -M tokenizer=NAME_OR_FOLDER."
            )
        rows: dict[Tokens, Row] = {}
        placed = {}
        for text, ending in zip(continuations, endings, strict=True):
            tokens = (context + ending)[:-1][-self._context :]
            wanted = list(enumerate(ending, len(tokens) - len(ending)))
            row = rows.setdefault(tokens, Row(tokens, self._shared(start[:-1], tokens)))
            row.shared = min(row.shared, wanted[0][0])
            row.wanted.update(wanted)
            placed[text] = row, wanted
        longest = len(context) + max(map(len, endings)) - 1
        return Prompt(list(rows.values()), placed, max(0, longest - self._context))

    def _encode(self, texts: list[str]) -> list[Tokens]:
        first = self._tokenizer.bos_token or self._tokenizer.eos_token
        special = self._add_bos_token is not False and not (first and texts[-1].startswith(first))
        encoded = self._tokenizer(texts, add_special_tokens=special, return_special_tokens_mask=True, verbose=False)
        return list(map(_without_appended, encoded["input_ids"], encoded["special_tokens_mask"]))

    def _shared(self, start: Tokens, tokens: Tokens) -> int:
        count = sum(itertools.takewhile(bool, map(operator.eq, start, tokens)))
        return count if count >= SHORTEST_PREFIX and len(tokens) <= self._longest_shared else 0


def _without_appended(tokens: list[int], added: list[int]) -> Tokens:
    """Drop what the tokenizer put after the text, such as an EOS: the text goes on."""
    appended = sum(itertools.takewhile(bool, reversed(added)))
    return tuple(tokens[: len(tokens) - appended])


def _context_length(config: Any, tokenizer: Any) -> int:
    stated = [getattr(config, name, None) for name in ("n_positions", "max_position_embeddings", "n_ctx")]
    # A tokenizer with no limit says 10**30.
    limits = [*stated, tokenizer.model_max_length if tokenizer.model_max_length < 10**29 else None, DEFAULT_CONTEXT]
    return int(next(limit for limit in limits if limit is not None))
