"""Stand between a model and its provider, under any solver or scorer.

Every call is priced and charged as it returns, and its error is masked before Inspect logs it. A call of the model
under test also gets its epoch's seed and room to finish, and is checked for signs of a bad set-up.
"""

import hashlib
from typing import Any
from weakref import WeakKeyDictionary

from inspect_ai.event import ModelEvent
from inspect_ai.log import Transcript, transcript
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, get_model, model_roles
from inspect_ai.tool import ToolChoice, ToolInfo

from .. import _keys
from .._inspect import active_model, current_call, mend_batchers, replace_default_cap
from ..prices import record_price
from .budget import Account
from .room import Room
from .signs import SIGN, Signs
from .weights import stamp_of

_epochs: WeakKeyDictionary[Transcript, int] = WeakKeyDictionary()  # of the samples that are a Benchmark's


def watch_run() -> None:
    """Before a run's first call. Inspect keeps a model from one run to the next, with the weights that it loaded."""
    model = get_model()
    if watch(model).weights != stamp_of(str(model), model.model_args):
        model.api = get_model(str(model), config=model.config, memoize=False, **model.model_args).api
    watch(model).signs = Signs(model)
    _watch_roles()


def watch_sample(epoch: int) -> None:
    """For a task's setup, which runs even where its early stopping has been replaced."""
    _epochs[transcript()] = epoch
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
        api.generate = meter.generate
    return meter


class Meter:
    def __init__(self, model: Model) -> None:
        self.signs, self.weights = Signs(model), stamp_of(str(model), model.model_args)
        self._model, self._send, self._room = model, model.api.generate, Room(model)
        replace_default_cap(model, lambda default: self._room.cap_for(default) if self._is_under_test() else default)
        _keys.mask_log_records()

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> Any:
        """In place of `ModelAPI.generate`."""
        call, account = current_call(), Account.current
        if call is None:
            return await self._send(input, tools, tool_choice, config)
        if answering := self._is_under_test() and call.origin != "scorer":
            config = _seeded(config, _epochs[transcript()])
            if account:
                account.check_turn()

        async def send(config: GenerateConfig) -> Any:
            call.config = config
            return await self._masked(input, tools, tool_choice, config)

        result = await self._room.send(send, config)
        output, raw = result if isinstance(result, tuple) else (result, None)
        if isinstance(output, ModelOutput):
            price = record_price(call, self._model, output, raw)
            if account:
                account.charge(call, price)
            await self._check(call, output, answering)
        return result

    def _is_under_test(self) -> bool:
        model = active_model()
        return model is not None and model.api is self._model.api and transcript() in _epochs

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
