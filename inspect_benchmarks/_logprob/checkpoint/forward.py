"""The forward passes: each prefix once, the rest in batches of like length, and logits only where they are wanted."""

import inspect
import logging
import re
from collections import Counter
from typing import Any

import torch
from transformers import DynamicCache

from .tokens import Row, Tokens

logger = logging.getLogger(__name__)

CPU_BATCH_TOKENS = 768
ACCELERATOR_BATCH_TOKENS = 16_384
MOST_PADDING = 0.08  # as a share of a batch
CACHE_MB = 2048


class PrefixCache(DynamicCache):  # type: ignore[misc]
    """One row's keys and values. Once complete they stand before each row of any batch, and never grow."""

    complete = False

    def update(self, keys: Any, values: Any, layer_idx: int, *args: Any, **kwargs: Any) -> Any:
        if not self.complete:
            return super().update(keys, values, layer_idx, *args, **kwargs)
        layer = self.layers[layer_idx]
        pairs = ((layer.keys, keys), (layer.values, values))
        return tuple(torch.cat([old.expand(len(new), -1, -1, -1), new], dim=-2) for old, new in pairs)

    @property
    def nbytes(self) -> int:
        return sum(layer.keys.nbytes + layer.values.nbytes for layer in self.layers if layer.get_seq_length())


class Forward:
    def __init__(self, model: Any, batch_tokens: int | None = None, cache_mb: float | None = None) -> None:
        self._model = model
        self._parameters = inspect.signature(model.forward).parameters
        self._prefixes: dict[Tokens, PrefixCache] = {}  # the one last used comes last
        self._cache_bytes = (cache_mb or CACHE_MB) * 2**20
        self._token_bytes = 0  # until a prefix has been computed
        # Offloaded weights are on no device. The model then moves its input to wherever it computes.
        self._device = torch.device("cpu") if model.device.type == "meta" else model.device
        on_cpu = self._device.type == "cpu"
        self.batch_tokens = batch_tokens or (CPU_BATCH_TOKENS if on_cpu else ACCELERATOR_BATCH_TOKENS)
        self.shares_prefixes: bool | None = None  # until it has been tried

    def run_next(self, waiting: list[Row]) -> None:
        """Work on one row, and on others like it. After a back-off, call again."""
        if not waiting:
            return
        if self.shares_prefixes is None and (row := next((row for row in waiting if row.shared), None)):
            self.shares_prefixes = self._cache_can_be_reused(row.prefix)
        batch = self._batch(waiting)
        try:
            self._run(batch)
        except Exception as error:
            if not (_is_out_of_memory(error) and self._back_off(batch)):
                for row in batch:
                    row.error = f"The model failed on {len(row.tokens):,} tokens. {type(error).__name__}: {error}"

    def _prefix_of(self, row: Row) -> Tokens:
        return row.prefix if self.shares_prefixes else ()

    def _fits(self, prefix: Tokens) -> bool:
        tokens = sum(map(len, self._prefixes)) + len(prefix)
        return prefix in self._prefixes or tokens * self._token_bytes <= self._cache_bytes

    def _next_prefix(self, waiting: list[Row]) -> Tokens:
        """The oldest that needs no room made, so that none is dropped while rows wait for it. Else the most wanted."""
        counts = Counter(map(self._prefix_of, waiting))
        return next(filter(self._fits, counts), max(counts, key=counts.__getitem__))

    def _batch(self, waiting: list[Row]) -> list[Row]:
        prefix = self._next_prefix(waiting)
        first, *alike = [row for row in waiting if self._prefix_of(row) == prefix]
        batch = [first]
        for row in sorted(alike, key=lambda row: abs(len(row.tokens) - len(first.tokens))):
            lengths = [len(other.tokens) - len(prefix) for other in (*batch, row)]
            size = max(lengths) * len(lengths)
            if size > self.batch_tokens or sum(lengths) < size * (1 - MOST_PADDING):
                break
            batch.append(row)
        return batch

    def _back_off(self, batch: list[Row]) -> bool:
        """False if there is nothing left to give up."""
        needed = self._prefix_of(batch[0])
        others = [prefix for prefix in self._prefixes if prefix != needed]
        for prefix in others:
            del self._prefixes[prefix]
        if others:  # or they would fill the memory again
            self._cache_bytes /= 2
        if len(batch) > 1:
            self.batch_tokens = len(batch) * (max(len(row.tokens) for row in batch) - len(needed)) // 2
            logger.warning(f"Out of memory. Going on with batches of at most {self.batch_tokens:,} tokens.")
        return len(batch) > 1 or bool(others)

    def _run(self, batch: list[Row]) -> None:
        prefix = self._prefix_of(batch[0])
        wanted = [(number, *key) for number, row in enumerate(batch) for key in row.wanted]
        places = {place: index for index, place in enumerate(sorted({(number, at) for number, at, _ in wanted}))}
        table = self._logprobs(prefix, [row.tokens for row in batch], list(places))
        values = table[[places[number, at] for number, at, _ in wanted], [token for *_, token in wanted]]
        found = dict(zip(wanted, values.tolist(), strict=True))
        for number, row in enumerate(batch):
            row.found = {key: found[number, *key] for key in row.wanted}

    def _logprobs(self, prefix: Tokens, rows: list[Tokens], places: list[tuple[int, int]]) -> Any:
        """For each place, which is a row's number and a position in it, those of every token that may follow."""
        width = max(map(len, rows))
        # Padding on the right needs no mask: no token attends to a later one.
        inputs = [row[len(prefix) :] + row[-1:] * (width - len(row)) for row in rows]
        columns = sorted({at - len(prefix) for _, at in places})
        logits = self._logits(inputs, columns, self._cache_of(prefix) if prefix else None)
        own = logits[[number for number, _ in places], [columns.index(at - len(prefix)) for _, at in places]]
        return own.float().log_softmax(-1)

    def _cache_of(self, prefix: Tokens) -> PrefixCache:
        if (cache := self._prefixes.pop(prefix, None)) is None:
            while self._prefixes and not self._fits(prefix):
                del self._prefixes[next(iter(self._prefixes))]
            self._logits([prefix], [0], cache := PrefixCache())
            cache.complete = True
            self._token_bytes = cache.nbytes // len(prefix)
        self._prefixes[prefix] = cache
        return cache

    def _logits(self, inputs: list[Tokens], columns: list[int], cache: PrefixCache | None) -> Any:
        options: dict[str, Any] = {"use_cache": cache is not None}
        if cache is not None:  # transformers is renaming this argument
            options["cache" if "cache" in self._parameters else "past_key_values"] = cache
        if selects := "logits_to_keep" in self._parameters:
            options["logits_to_keep"] = torch.tensor(columns)
        with torch.inference_mode():
            logits = self._model(torch.tensor(inputs, device=self._device), **options).logits
            return logits if selects else logits[:, columns]

    def _cache_can_be_reused(self, text: Tokens) -> bool:
        """Try it beside a plain pass. Models with a recurrent state raise an error, or ignore the cache."""
        prefix = text[:8]
        rows, places = [prefix + text[:3], prefix + text[-2:]], [(0, len(prefix) + 2), (1, len(prefix) + 1)]
        try:
            gap = (self._logprobs(prefix, rows, places) - self._logprobs((), rows, places)).abs().mean().item()
            # Rounding in half precision can hide a lost state, so it is excused only if each layer used the cache.
            cached = sum(layer.get_seq_length() > 0 for layer in self._cache_of(prefix).layers)
            is_whole = cached == self._model.config.get_text_config().num_hidden_layers
            agrees = bool(gap <= 1e-4 or (is_whole and gap <= 32 * torch.finfo(self._model.dtype).eps))
        except Exception:
            agrees = False
        self._prefixes.clear()
        if not agrees:
            logger.warning("This model's cache cannot be reused, so each prompt is computed whole. That is slower.")
        return agrees


def _is_out_of_memory(error: Exception) -> bool:
    """Only CUDA's error has a type of its own."""
    worded = re.search(r"out of memory|can't allocate memory|not enough memory|Invalid buffer size", str(error))
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(worded)
