"""Models: which one is running, where its calls go, and how to stand between it and its provider."""

import copy
import os
from collections.abc import Callable
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.model import GenerateConfig, Model, ModelInfo, get_model, model_roles

_NO_CONFIG = GenerateConfig()  # or get_model() builds one on each of its calls, several for every sample


def active_model() -> Model | None:
    try:
        return get_model(config=_NO_CONFIG)
    except Exception:  # outside an eval
        return None


def model_of(call: ModelEvent) -> Model | None:
    """The model that made a call. A call has only its name, which says nothing of its address."""
    from inspect_ai.model._model import _models
    from inspect_ai.model._model_info import MODEL_INFO_LOOKUP_API_KEY

    bound = model_roles().get(call.role or "", [])
    # To look up a name that it does not know, Inspect makes a model of that name at the default address.
    made = [model for model in reversed(_models.values()) if model.api.api_key != MODEL_INFO_LOOKUP_API_KEY]
    known = [*(bound if isinstance(bound, list) else [bound]), active_model(), *made]
    return next((model for model in known if model and model.role == call.role and str(model) == call.model), None)


def address_of(model: Model) -> str | None:
    """Where its calls go, whether an argument or a variable said so. None for a provider's default, or no server."""
    address = getattr(getattr(model.api, "client", None), "base_url", None) or model.api.base_url
    return str(address) if address else None


def model_info(model: str | Model) -> ModelInfo | None:
    """`get_model_info` would load the weights of a model that it does not know."""
    from inspect_ai.model._model_info import _get_model_info_direct

    return _get_model_info_direct(model)


def answered_by(model: Model, generate: Callable[..., Any]) -> Model:
    """The model with another `ModelAPI.generate`. Calls are still logged, retried, limited and counted as its own."""

    class Relay:
        def __getattr__(self, name: str) -> Any:
            return generate if name == "generate" else getattr(model.api, name)

    relayed = copy.copy(model)
    relayed.api = Relay()  # type: ignore[assignment]
    return relayed


def loaded_by_hf(model: Model) -> tuple[Any, Any]:
    """The weights and the tokenizer of an `hf/` model."""
    api: Any = model.api
    return api.model, api.tokenizer


def replace_default_cap(model: Model, replace: Callable[[int], int]) -> None:
    """Where a call sets no `max_tokens`, Inspect asks the provider for one. `replace` gets that, if there is one."""
    api: Any = model.api
    own = api.max_tokens_for_config

    def default_cap(config: GenerateConfig) -> int | None:
        default = own(config) or api.max_tokens()
        return default and replace(default)

    api.max_tokens_for_config = default_cap


def has_own_key(model: Model) -> bool:
    """Whether its key was passed as an argument, which no log records, and not found in a variable."""
    key = getattr(model.api, "initial_api_key", None)
    return bool(key) and key not in os.environ.values()
