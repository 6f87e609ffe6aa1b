"""Inspect's side of a checkpoint: samples ask one at a time, and are answered in batches."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import anyio
import anyio.to_thread
from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, ModelUsage, modelapi
from inspect_ai.tool import ToolChoice, ToolInfo

from ..._errors import CallFailed, RunStopped
from ..._manifest import TOKENS_CUT
from .tokens import Encoder, Row

if TYPE_CHECKING:
    from .forward import Forward

PROVIDER = "checkpoint"

Loaded = tuple[Any, Any]  # a model of transformers', and its tokenizer


def request_for(continuations: Sequence[str], shared: int) -> GenerateConfig:
    """Ask for the log-probability of each text after the prompt, whose first `shared` characters other prompts have."""
    return GenerateConfig(max_tokens=1, extra_body={"continuations": list(continuations), "shared": shared})


class Scoring:
    """Answers what `request_for` asks, in the output's metadata. The model is loaded for the first request."""

    def __init__(
        self,
        name: str,
        load: Callable[[], Loaded],
        add_bos_token: bool | None = None,
        batch_tokens: int | None = None,
        cache_mb: float | None = None,
    ) -> None:
        self._name, self._load, self._add_bos_token = name, load, add_bos_token
        self._batch_tokens, self._cache_mb = batch_tokens, cache_mb
        self._parts: tuple[Encoder, Forward] | None = None
        self._load_error: str | None = None
        self._waiting: list[Row] = []
        self._busy: anyio.Event | None = None

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        request = config.extra_body or {}
        if "continuations" not in request:
            raise RunStopped(f"{PROVIDER}/ scores by log-probability and writes no text. Use hf/{self._name}.")
        encoder, forward = await self._loaded()
        prompt = encoder.encode(input[-1].text, request["continuations"], request["shared"])
        await self._compute(forward, prompt.rows)
        logprobs = prompt.logprobs()
        if not all(map(math.isfinite, logprobs.values())):
            raise CallFailed(
                "The model's log-probabilities are not numbers. Check its weights, or use -M dtype=float32."
            )
        output = ModelOutput.from_content(self._name, max(logprobs, key=logprobs.__getitem__))
        tokens = max(len(row.tokens) for row in prompt.rows)
        output.usage = ModelUsage(input_tokens=tokens, output_tokens=0, total_tokens=tokens)
        output.metadata = {"logprobs": logprobs, TOKENS_CUT: prompt.tokens_cut}
        return output

    async def _loaded(self) -> tuple[Encoder, "Forward"]:
        while self._parts is None:
            if self._load_error:
                raise RunStopped(self._load_error)
            await self._work_or_wait(self._set_up)
        return self._parts

    def _set_up(self) -> None:
        try:
            from .forward import Forward

            model, tokenizer = self._load()
            encoder = Encoder(model.config, tokenizer, self._add_bos_token)
            self._parts = encoder, Forward(model, self._batch_tokens, self._cache_mb)
        except Exception as error:
            missing = isinstance(error, ModuleNotFoundError) and error.name in ("peft", "torch", "transformers")
            advice = "a package is missing. Run: pip install accelerate peft torch transformers"
            cause = advice if missing else " ".join(str(error).split())
            self._load_error = f"Cannot load {self._name}: {cause}"

    async def _compute(self, forward: "Forward", rows: list[Row]) -> None:
        self._waiting += rows
        try:
            while not all(row.done for row in rows):
                await self._work_or_wait(lambda: forward.run_next([row for row in self._waiting[:] if not row.done]))
        finally:
            self._waiting = [row for row in self._waiting if row not in rows]

    async def _work_or_wait(self, work: Callable[[], None]) -> None:
        """Whichever sample finds the model idle does the next piece of work, for all of them."""
        if self._busy:
            return await self._busy.wait()
        self._busy = busy = anyio.Event()
        try:
            await anyio.to_thread.run_sync(work)
        finally:
            self._busy = None
            busy.set()


@modelapi(PROVIDER)
class CheckpointAPI(ModelAPI):
    """`checkpoint/NAME_OR_FOLDER`. Other model arguments, such as `dtype` and `revision`, are transformers'."""

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        device: str | None = None,
        add_bos_token: bool | None = None,
        batch_tokens: int | None = None,
        tokenizer: str | None = None,
        cache_mb: float | None = None,
        **model_args: Any,
    ) -> None:
        super().__init__(model_name, base_url, api_key, [], config or GenerateConfig())
        if not isinstance(add_bos_token, bool | None):
            raise ValueError(f"add_bos_token must be true or false, not {add_bos_token!r}.")
        if batch_tokens is not None and not (type(batch_tokens) is int and batch_tokens > 0):
            raise ValueError(f"batch_tokens must be a whole number above 0, not {batch_tokens!r}.")
        if cache_mb is not None and not (type(cache_mb) in (int, float) and cache_mb > 0):
            raise ValueError(f"cache_mb must be a number above 0, not {cache_mb!r}.")

        def load() -> Loaded:
            from . import loading as _loading

            return _loading.load(model_name, tokenizer, device, add_bos_token, model_args)

        self._new_scoring = functools.partial(Scoring, model_name, load, add_bos_token, batch_tokens, cache_mb)
        self._scoring, self._run_id = self._new_scoring(), ""

    def begin(self, run_id: str) -> None:
        """Load the files anew for each run. Inspect keeps a model between runs, and they may have been overwritten."""
        if run_id != self._run_id:
            self._scoring, self._run_id = self._new_scoring(), run_id

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        return await self._scoring.generate(input, tools, tool_choice, config)
