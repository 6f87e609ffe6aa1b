"""Get one readable verdict from one model, within bounds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from inspect_ai.model import GenerateConfig, Model, ModelOutput, ResponseSchema

from .. import _faults as faults
from .._cost.meter import watch
from .._cost.signs import spoilt
from .._errors import without_surrogates
from .._faults import Failure
from .._inspect import active_model, failure_of, last_call
from ._replies import aborted, read

ASKS = 3  # for a readable verdict
ROOM_TO_REASON = 32_000  # output tokens, once a judge has run out of its provider's default
BOUNDS = GenerateConfig(max_retries=3, attempt_timeout=900, fail_on_refusal=False)

T = TypeVar("T")


class JudgeFailed(Exception):
    """The judge gave no verdict. A Benchmark's scorer may let this through: the answer is then ungraded."""

    def __init__(self, judge: str, cause: Failure | str, overflowed: bool = False) -> None:
        super().__init__(str(cause))
        self.judge, self.overflowed = judge, overflowed  # whether the prompt was more than its context holds
        self.votes: dict[str, Any] | None = None
        self.dissent: dict[str, Any] = {}  # of a panel: what its members wrote, for a regrade to go on from
        self.fault = faults.classify(cause) if isinstance(cause, Failure) else None

    @property
    def metadata(self) -> dict[str, Any]:
        """For the score's metadata."""
        metadata = {"judge": self.judge, "fault": self.fault and self.fault.name, "votes": self.votes}
        return {name: value for name, value in metadata.items() if value} | self.dissent


@dataclass
class JudgeModel:
    """Remembers what the server has shown that it needs, and only that."""

    model: Model
    structured: bool = True
    needs_room: bool = False

    async def check(self) -> None:
        await self._generate("Reply with the one word: ready", GenerateConfig(cache=False, batch=False))

    async def ask(self, prompt: str, reader: Callable[[str], T | None], schema: ResponseSchema | None) -> tuple[T, str]:
        """Ask until `reader` finds a verdict. Returns it, and the text that held it."""
        room = self.needs_room
        for attempt in range(ASKS):
            # A server that takes the schema and then mangles the reply gets the last ask as text.
            config = GenerateConfig(response_schema=schema if attempt < ASKS - 1 else None)
            config.cache = False if attempt else None
            output = await (self._with_room if room else self._with_schema)(prompt, config)
            stop, text = self._stop_reason(output), without_surrogates(output.completion)
            # A cut reply is never read: "VERDICT: 1" may have been going to be 10.
            if stop in ("stop", "unknown", "tool_calls") and (verdict := await read(reader, text)) is not None:
                return verdict, text
            if stop == "model_length":
                break
            room = room or stop == "max_tokens"
        cause = f"The judge gave no readable verdict (stop reason: {stop}). It wrote: {text[-2000:]}"
        raise JudgeFailed(str(self.model), cause, overflowed=stop == "model_length")

    async def _with_room(self, prompt: str, config: GenerateConfig) -> ModelOutput:
        """The room may be more than this model allows, or than its context has left beside this prompt."""
        roomy = GenerateConfig(max_tokens=self.model.config.max_tokens or ROOM_TO_REASON).merge(config)
        try:
            output = await self._with_schema(prompt, roomy)
            if self._stop_reason(output) != "model_length":
                self.needs_room = True
                return output
        except JudgeFailed as failure:
            if failure.fault not in (faults.CONTEXT_FULL, faults.REJECTED):
                raise
        self.needs_room = False
        return await self._with_schema(prompt, config)

    async def _with_schema(self, prompt: str, config: GenerateConfig) -> ModelOutput:
        as_text = config.model_copy(update={"response_schema": None})
        if not (config.response_schema and self.structured):
            return await self._generate(prompt, as_text)
        try:
            return await self._generate(prompt, config)
        except JudgeFailed as failure:
            # OpenRouter answers 404 when none of its back ends takes a schema.
            if failure.fault not in (faults.REJECTED, faults.NOT_FOUND):
                raise
        output = await self._generate(prompt, as_text)
        self.structured = False
        return output

    async def _generate(self, prompt: str, config: GenerateConfig) -> ModelOutput:
        bounds = BOUNDS
        if run := active_model():  # carries --max-retries and --attempt-timeout, where they were given
            given = GenerateConfig(max_retries=run.config.max_retries, attempt_timeout=run.config.attempt_timeout)
            bounds = bounds.merge(given)
        if self.model.config.batch:  # a batch may take a day, and one that is given up on is still billed
            bounds = bounds.model_copy(update={"attempt_timeout": None})
        watch(self.model)
        try:
            output = await self.model.generate(
                without_surrogates(prompt), config=bounds.merge(self.model.config).merge(config)
            )
        except Exception as error:
            raise JudgeFailed(str(self.model), failure_of(error)) from None
        if (call := last_call(self.model)) and (sign := spoilt(call)):
            raise JudgeFailed(str(self.model), str(sign))
        return output

    def _stop_reason(self, output: ModelOutput) -> str:
        stop = output.stop_reason if output.choices else "unknown"
        call = last_call(self.model) if stop == "unknown" else None
        return faults.ABORTED.name if call and aborted(call) else stop
