"""Stand between a model and its provider, under any solver or scorer.

Every call is priced, charged and journaled as it returns, and its error is masked before Inspect logs it. A call of the
model under test also gets its epoch's seed and room to finish, and is checked for signs of a bad set-up.
"""

import hashlib
from typing import Any
from weakref import WeakKeyDictionary

import anyio
from inspect_ai.event import ModelEvent
from inspect_ai.log import Transcript, transcript
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelCall, ModelOutput, get_model, model_roles
from inspect_ai.tool import ToolChoice, ToolInfo

from .. import _faults as faults
from .. import _keys
from .._hashing import digest
from .._inspect import (
    active_model,
    address_of,
    current_call,
    failure_of,
    finish_reason,
    mend_batchers,
    replace_default_cap,
)
from .budget import Ledger
from .journal import REPLAYED, Entry, Journal
from .prices import record_price
from .room import Room
from .signs import SIGN, Signs, spoilt
from .weights import stamp_of

_samples: WeakKeyDictionary[Transcript, tuple[str, int]] = WeakKeyDictionary()  # the id and epoch of a Benchmark's


def watch_run() -> None:
    """Before a run's first call. Inspect keeps a model from one run to the next, with the weights that it loaded."""
    model = get_model()
    if watch(model).weights != stamp_of(str(model), model.model_args):
        model.api = get_model(str(model), config=model.config, memoize=False, **model.model_args).api
    watch(model).signs = Signs(model)
    _watch_roles()


def watch_sample(id: str | int, epoch: int) -> None:
    """For a task's setup, which runs even where its early stopping has been replaced."""
    _samples[transcript()] = str(id), epoch
    if model := active_model():
        watch(model)
    _watch_roles()


def _watch_roles() -> None:
    for bound in model_roles().values():
        for model in bound if isinstance(bound, list) else [bound]:
            watch(model)


def watch(model: Model) -> "Meter":
    api: Any = model.api
    if not isinstance(meter := getattr(api.generate, "__self__", None), Meter):
        meter = Meter(model)
        api.generate, api.should_retry = meter.generate, meter.should_retry
    return meter


class Meter:
    def __init__(self, model: Model) -> None:
        self.signs, self.weights = Signs(model), stamp_of(str(model), model.model_args)
        self._model, self._send, self._room = model, model.api.generate, Room(model)
        self._should_retry = model.api.should_retry
        replace_default_cap(model, lambda default: self._room.cap_for(default) if self._is_under_test() else default)
        _keys.remember(_keys.in_address(model.api.base_url))
        _keys.mask_log_records()

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> Any:
        """In place of `ModelAPI.generate`."""
        if (call := current_call()) is None:
            return await self._send(input, tools, tool_choice, config)
        journal = Journal.current if transcript() in _samples else None
        request = _request_hash(self._model, call) if journal else ""
        if journal and (saved := journal.replay(request)):
            call.config = config.model_copy(update={"max_tokens": saved.max_tokens})
            call.metadata = (call.metadata or {}) | saved.metadata | {REPLAYED: True}
            return saved.output
        if answering := self._is_under_test() and call.origin != "scorer":
            config = _seeded(config, _samples[transcript()][1])
            if Ledger.current:
                Ledger.current.check_turn()

        async def send(config: GenerateConfig) -> Any:
            call.config = config
            return await self._masked(input, tools, tool_choice, config)

        result = await self._room.send(send, config)
        output, raw = result if isinstance(result, tuple) else (result, None)
        if isinstance(output, ModelOutput):
            price = record_price(call, self._model, output, raw)
            if Ledger.current:
                Ledger.current.charge(call, price, answering)
            with anyio.CancelScope(shield=True):  # what has been paid for is saved, interrupt or not
                await self._check(call, output, answering)
            if journal and _is_usable(call, output, raw):
                journal.save(
                    request, Entry(output=output, max_tokens=call.config.max_tokens, metadata=call.metadata or {})
                )
        return result

    def should_retry(self, ex: Exception) -> Any:
        """In place of `ModelAPI.should_retry`, which may take an empty account's 429 for a rate limit."""
        return faults.classify(failure_of(ex)) is not faults.NO_CREDIT and self._should_retry(ex)

    def _is_under_test(self) -> bool:
        model = active_model()
        return model is not None and model.api is self._model.api and transcript() in _samples

    async def _check(self, call: ModelEvent, output: ModelOutput, answering: bool) -> None:
        if sign := await self.signs.of_answer(call, output) if answering else self.signs.of_prompt(call, output):
            call.metadata = (call.metadata or {}) | {SIGN: sign}

    async def _masked(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> Any:
        headers = (self._model.model_args.get("default_headers") or {}) | (config.extra_headers or {})
        _keys.remember([self._model.api.api_key, *(v for k, v in headers.items() if _keys.SECRET_NAME.search(k))])
        if config.batch:
            mend_batchers()
        try:
            result = await self._send(input, tools, tool_choice, config)
        except Exception as error:
            _keys.mask_error(error)
            raise
        if isinstance(result, tuple) and isinstance(result[0], Exception):
            _keys.mask_error(result[0])
            result[1].response = _keys.masked_json(result[1].response)
        return result


def _request_hash(model: Model, call: ModelEvent) -> str:
    asked = [(message.role, message.text) for message in call.input], [tool.name for tool in call.tools]
    request = [_samples[transcript()], str(model), address_of(model), call.role, asked, call.config.extra_body]
    return digest([*request, call.config.seed])[:32]


def _is_usable(call: ModelEvent, output: ModelOutput, raw: ModelCall | None) -> bool:
    """Whether a reply may stand for good: it is no error, the set-up has not spoilt it, and it was not broken off."""
    if not output.choices or output.error or output.stop_reason == "model_length" or spoilt(call):
        return False
    return output.stop_reason != "unknown" or not finish_reason(raw)


def _seeded(config: GenerateConfig, epoch: int) -> GenerateConfig:
    """One seed would make every epoch a copy. The first keeps the user's, and the others' follow from it."""

    def for_epoch(seed: object) -> int:
        return int(hashlib.sha256(f"{seed} {epoch}".encode()).hexdigest(), 16) % 2**31

    changes: dict[str, Any] = {}
    if epoch > 1 and config.seed is not None:
        changes["seed"] = for_epoch(config.seed)
    if epoch > 1 and config.extra_body and config.extra_body.get("seed") is not None:
        changes["extra_body"] = config.extra_body | {"seed": for_epoch(config.extra_body["seed"])}
    return config.model_copy(update=changes) if changes else config
