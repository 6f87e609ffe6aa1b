"""Task arguments as `-T` delivers them: parsed as YAML, then split at every comma."""

import contextlib
import difflib
import functools
import inspect
import math
import os
import re
from collections.abc import Callable, Collection
from typing import Annotated, Any, ParamSpec, TypeVar

from pydantic import BeforeValidator, ConfigDict, ValidationError, WrapValidator, validate_call

P = ParamSpec("P")
T = TypeVar("T")


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Coerce arguments to their annotations. An error is one line, and repeats no text: it might be a key."""

    @functools.cache  # on first use, as every `inspect` command imports the tasks
    def validated() -> Callable[..., T]:
        return validate_call(config=ConfigDict(validate_default=True))(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        by_name = inspect.signature(function).bind(*args, **kwargs).arguments
        try:
            return validated()(**by_name)
        except ValidationError as error:
            if error.title != function.__name__:
                raise
            problem = error.errors()[0]
            raise ValueError(f"{problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}") from None

    return call


def is_unset(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in ("", "None", "none", "null"))


def _text(value: object) -> str | None:
    if is_unset(value):
        return None
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, list | tuple) and value and all(isinstance(part, str) for part in value):
        return ",".join(value)
    raise ValueError(
        f"it must be text, but -T reads its value as YAML and made a {type(value).__name__} of it. "
        """Quote it twice (-T 'name="..."'), or put it in a --task-config file."""
    )


def _limit(value: object) -> str | None:
    if is_unset(value) or str(value) == "-1":
        return None
    if not re.fullmatch(r"[1-9]\d*", str(value)):
        raise ValueError("it must be 1 or more, or -1 for no limit.")
    return str(value)


def _switch(value: object) -> str | bool:
    spelled = str(value).lower()
    return spelled in ("true", "1") if spelled in ("true", "false", "1", "0") else _text(value) or False


def expecting(wanted: str, low: float = -math.inf, high: float = math.inf) -> WrapValidator:
    """Bounds, and a message in the user's terms."""

    def validate(value: object, coerce: Callable[[str], float]) -> float:
        # Coerced as text: YAML reads `yes` as True, which would pass for the number 1.
        with contextlib.suppress(ValidationError):
            if low <= (number := coerce(str(value))) <= high:
                return number
        bounds = f" from {low:,} to {high:,}" if math.isfinite(low) else ""
        raise ValueError(f"it must be {wanted}{bounds}, not {value!r}.")

    return WrapValidator(validate)


Text = Annotated[str | None, BeforeValidator(_text)]
Flag = Annotated[bool, expecting("true or false")]
FlagOrText = Annotated[
    str | None, BeforeValidator(lambda value: str(value) if isinstance(value, int) else _text(value))
]
Switch = Annotated[bool | str, BeforeValidator(_switch)]  # off, on, or on in some named way
Limit = Annotated[int | None, BeforeValidator(_limit)]  # -1 arrives as None
Names = Any  # one name or several. Which are valid depends on the data, so `choices` checks them.


def choice(name: str, value: object, valid: Collection[str]) -> str:
    """The valid value meant. Case, spaces and punctuation do not matter."""
    if value in list(valid):
        return str(value)
    by_letters = {_letters(option): option for option in valid}
    if isinstance(value, str | int) and _letters(str(value)) in by_letters:
        return by_letters[_letters(str(value))]
    raise ValueError(f"{unknown(name, value, valid)} Valid values: {', '.join(valid) or 'none in this dataset'}.")


def unknown(kind: str, value: object, valid: Collection[str]) -> str:
    """A message with the nearest valid word."""
    close = difflib.get_close_matches(str(value), valid, n=1)
    return f"Unknown {kind} {value!r}." + (f" Did you mean {close[0]!r}?" if close else "")


def choices(name: str, value: object, valid: Collection[str]) -> list[str] | None:
    """One name or a list of them. None if the argument is unset."""
    if is_unset(value):
        return None
    if isinstance(value, str) and value not in valid:
        value = value.split(",")
    given = list(value) if isinstance(value, list | tuple | set) else [value]
    if not given:
        raise ValueError(f"{name} is an empty list. Valid values: {', '.join(valid)}.")
    return list(dict.fromkeys(choice(name, item, valid) for item in given))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
