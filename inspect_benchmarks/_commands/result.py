"""What every command returns."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

Json = TypeVar("Json", bound=Mapping[str, Any])


class Result(Generic[Json]):
    """It prints as text, and each key of its JSON is an attribute too.

    Attributes:
        exit_code: What the command exits with.
        messages: What it says beside its result, on standard error.
    """

    def __init__(self, json: Json, exit_code: int = 0, messages: list[str] | None = None) -> None:
        self._json, self.exit_code, self.messages = json, exit_code, messages or []

    def to_dict(self) -> Json:
        """What `--json` prints."""
        return self._json

    def to_text(self, width: int = 200) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.to_text()

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_json"][name]
        except KeyError:
            raise AttributeError(name) from None
