"""The judge behind every judged scorer: any Inspect model, any OpenAI-compatible endpoint, or a panel of them."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from inspect_ai.model import Model, ResponseSchema, get_model, model_roles
from inspect_ai.util import collect, store

from .. import _faults as faults
from .._errors import RunStopped
from .._inspect import active_model, address_of, failure_of
from .._keys import remember
from ..grading import _readers as readers
from ._judge_model import JudgeFailed, JudgeModel
from ._panel import Ruling, decide, seats, votes_cast

DEFAULT_JUDGE = "openai/gpt-6-luna"
STARTED_WITH = "inspect_benchmarks:default_judge"  # store key: the default when a retried run was started
PRIVATE = "inspect_benchmarks:private"  # store key: the questions are no published benchmark's
ROLE = "grader"

T = TypeVar("T", bool, float)


class JudgeSpec(NamedTuple):
    """Which judge to ask, and where. A field that is None is left to the scorer."""

    model: str | None = None  # several are separated by commas
    base_url: str | None = None
    api_key_var: str | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "JudgeSpec":
        """From a scorer's arguments."""
        model, *endpoint = (arguments.get(f"judge_{name}") for name in cls._fields)
        return cls(",".join(model) if isinstance(model, list) else model, *endpoint)

    @property
    def members(self) -> frozenset[str]:
        """A panel is the same however its members are listed."""
        return frozenset(filter(None, map(str.strip, (self.model or "").split(","))))

    @property
    def arguments(self) -> dict[str, str | None]:
        """As a scorer takes it."""
        return {f"judge_{name}": value for name, value in self._asdict().items()}

    def moves(self, earlier: "JudgeSpec") -> bool:
        """Whether it names other models than the earlier one, or another address."""
        renamed = self.model is not None and self.members != earlier.members
        return renamed or (self.base_url is not None and not is_same_address(self.base_url, earlier.base_url))

    def over(self, earlier: "JudgeSpec") -> "JudgeSpec":
        """Filled in from the earlier one. An endpoint does not serve another judge, and its key is not for another."""
        kept = JudgeSpec(earlier.model) if self.moves(earlier) else earlier
        model = self.model if self.members != earlier.members else None
        return JudgeSpec(model or kept.model, self.base_url or kept.base_url, self.api_key_var or kept.api_key_var)


def is_same_address(first: str | None, second: str | None) -> bool:
    return (first or "").rstrip("/") == (second or "").rstrip("/")


class Judge:
    """Asks a model for a verdict, with bounded retries, inside an eval or outside one.

    Args:
        model: An Inspect model's name, or several for a panel. By default the `grader` role, else the default judge.
        base_url: An OpenAI-compatible endpoint that serves `model`.
        api_key_var: The name of the variable that holds the key. Never the key: Inspect logs a scorer's arguments.
    """

    def __init__(
        self, model: str | Sequence[str] | None = None, base_url: str | None = None, api_key_var: str | None = None
    ) -> None:
        listed = model.split(",") if isinstance(model, str) else model or ()
        self._names = list(dict.fromkeys(filter(None, map(str.strip, listed))))
        self._base_url, self._api_key_var = base_url, api_key_var
        self._members: dict[int, JudgeModel] = {}
        _check_arguments(self._names, base_url, api_key_var)

    async def check(self, may_call: Callable[[list[Model]], bool] = lambda models: True) -> None:
        """Make one small call, so that a bad name, key or address stops a run before it costs anything."""
        try:
            panel = self._panel()
            if may_call([member.model for member in panel]):
                for member in panel:
                    await member.check()
        except JudgeFailed as failure:
            raise RunStopped(self._advice(failure)) from None

    async def ask(
        self,
        prompt: str,
        read: Callable[[str], T | None] = readers.read_verdict,
        schema: ResponseSchema | None = None,
        passes: Callable[[T], bool] | None = None,
    ) -> Ruling[T]:
        """Ask until `read` finds a verdict or points in the reply.

        `passes` says which points are a pass. A panel is then split only if its members differ on that.

        Raises:
            JudgeFailed: The bounds were reached, or a panel did not decide.
        """
        panel = self._panel()
        if len(panel) == 1:
            return Ruling(*await panel[0].ask(prompt, read, schema), str(panel[0].model))

        models, cast = [str(member.model) for member in panel], votes_cast(prompt)

        async def vote(seat: str, member: JudgeModel) -> tuple[T, str] | JudgeFailed:
            try:
                return cast.get(seat) or await member.ask(prompt, read, schema)
            except JudgeFailed as failure:
                return failure

        results = await collect(*map(vote, seats(models), panel))
        return decide(",".join(models), prompt, dict(zip(seats(models), results, strict=True)), passes)

    def _panel(self) -> list[JudgeModel]:
        bound = model_roles().get(ROLE)
        if bound and not self._names:
            if self._base_url or self._api_key_var:
                raise JudgeFailed(
                    ROLE, "judge_base_url and judge_api_key_var go with judge_model, not the grader role."
                )
            models = bound if isinstance(bound, list) else [bound]
        else:
            models = [self._named(name, None if bound else ROLE) for name in self._names or [self._default()]]
        return [self._members.setdefault(id(model), JudgeModel(model)) for model in models]

    def _default(self) -> str:
        name: str = store().get(STARTED_WITH) or DEFAULT_JUDGE
        if not self._base_url and name == str(active_model()):
            raise JudgeFailed(name, "The default judge is the model under test. Name it in judge_model to allow that.")
        if not self._base_url and store().get(PRIVATE) and not self._has_questions_already(name):
            raise RunStopped(
                f"These questions are your own, and the default judge, {name}, would get them and their answers. "
                f"Name a judge with -T judge_model=..., which may be {name}, or pass -T grading=rules."
            )
        return name

    def _has_questions_already(self, name: str) -> bool:
        """Whether that judge is at the very service that the model under test is."""
        model = active_model()
        if not model or str(model).partition("/")[0] != name.partition("/")[0]:
            return False
        return address_of(model) == address_of(self._named(name, ROLE))

    def _named(self, name: str, role: str | None) -> Model:
        key = os.environ.get(self._api_key_var) if self._api_key_var else None
        if self._api_key_var and not key:
            raise JudgeFailed(name, f"The environment variable {self._api_key_var} is not set.")
        if self._base_url:
            # The endpoint gets the name as written, and no key but the one named for it.
            name, key = name if name.startswith("openai-api/") else f"openai-api/judge/{name}", key or "none"
        remember([key])
        try:
            return get_model(name, role=role, base_url=self._base_url, api_key=key)
        except Exception as error:
            raise JudgeFailed(name, failure_of(error).text) from None

    def _advice(self, failure: JudgeFailed) -> str:
        by_role = ROLE in model_roles() and not self._names
        other = "--model-role grader=..." if by_role else "-T judge_model=..."
        remedy = f"Set its key, or choose another with {other}"
        if "pip install" in str(failure):  # Inspect's words for a provider whose package is missing
            remedy = f"Install that, or choose another with {other}"
        elif failure.fault is faults.NOT_FOUND:
            remedy = f"It has been retired, or its name or address is wrong. Choose another with {other}"
        elif failure.fault and failure.fault.advice:
            remedy = f"{failure.fault.advice} Or choose another with {other}"
        return (
            f"The judge {failure.judge} failed its check, so no question was asked. {failure}\n"
            f"{remedy} To grade with no judge, pass -T grading=rules. `inspect eval` also takes --no-score."
        )


def _check_arguments(names: list[str], url: str | None, variable: str | None) -> None:
    """No message repeats a value that might be a key."""
    if variable and not (re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", variable) or variable in os.environ):
        raise ValueError(
            "judge_api_key_var takes the name of an environment variable that is set, such as JUDGE_API_KEY, "
            "and never the key itself: task arguments are written to the log."
        )
    parts = urlsplit(url or "")
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.query):
        raise ValueError(
            "judge_base_url must look like https://host/v1, with no password or query, as it is written to "
            "the log. Name the key's variable in judge_api_key_var."
        )
    if not url and (name := next((name for name in names if "/" not in name), None)):
        raise ValueError(f"judge_model {name!r} needs its provider, as in openai/{name}, or a judge_base_url.")
