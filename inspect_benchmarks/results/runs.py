"""A run: a log's attempts, with what it was asked to measure and what really ran."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from inspect_ai.log import EvalLog, read_eval_log_sample_summaries

from .._inspect import PACKAGE, score_names, was_cancelled
from ..calls.budget import SPENT
from ..figures import Attempt
from ..manifest import IMPORTED, OWN_KEYS, Manifest
from ..scorers.judge import ROLE
from ..scorers.policy import is_from, scorer_of
from ..scorers.templates import digest
from .costs import Cost, longest_prompt, run_cost
from .logs import Scores, UnusableLog, damaged, foreign, is_benchmark, manifest_of
from .secrets import hide_secrets

_SAMPLING = ("temperature", "top_p", "max_tokens", "reasoning_effort", "reasoning_tokens", "effort", "seed")
_MORE_SAMPLING = ("top_k", "frequency_penalty", "presence_penalty", "stop_seqs", "verbosity", "reasoning_mode")
_LIMITS = ("token_limit", "turn_limit", "message_limit", "time_limit", "working_limit", "cost_limit")
_NOT_SETTINGS = (
    "benchmark",
    "log_format",
    "manifest",
    "note",
    "regrades",
    "reviews",
    "default_judge",
    IMPORTED,
    OWN_KEYS,
)
_WEB_SETTINGS = ("blocklist", "blocklist_sha256", "blocklist_published", "search_provider", "fetch_scope")


@dataclass(frozen=True)
class Run:
    header: EvalLog
    manifest: Manifest
    scores: Scores
    attempts: list[Attempt]
    longest_prompt: int | None = None  # in tokens, at most

    @property
    def metadata(self) -> dict[str, Any]:
        """Only a Benchmark's: another task's may use the same keys for other things."""
        return (self.header.eval.metadata or {}) if is_benchmark(self.header) else {}

    @property
    def benchmark(self) -> str:
        return str(self.metadata.get("benchmark", self.header.eval.task))

    @property
    def variant(self) -> str | None:
        variant: str | None = self.metadata.get("variant")
        if variant and self.missing_tools and not self.own_tools:
            return ", ".join(trait for trait in variant.split(", ") if trait != "tools") or None
        return variant

    @property
    def imported(self) -> dict[str, Any]:
        """Where the replies came from, if they were made elsewhere."""
        origin: dict[str, Any] = self.metadata.get(IMPORTED, {})
        return origin

    @property
    def model(self) -> str:
        return str(self.imported.get("model", self.header.eval.model))

    @property
    def file_name(self) -> str:
        return self.header.location.rpartition("/")[2]

    @property
    def epochs(self) -> int:
        return self.header.eval.config.epochs or 1

    @property
    def step(self) -> float | None:
        """A checkpoint's place in its training, from `--metadata step=N`."""
        try:
            step = float(str((self.header.eval.metadata or {}).get("step")))  # YAML leaves 1e3 as text
        except ValueError:
            return None
        return int(step) if step.is_integer() else step if math.isfinite(step) else None

    def recorded(self, fact: str) -> list[Any]:
        """The values of a fact, from the attempts that have one."""
        return [value for attempt in self.attempts if (value := attempt.facts.get(fact)) is not None]

    @cached_property
    def judge(self) -> str | None:
        """Whoever really graded. The header can name another after a log has been scored again."""
        return ", ".join(sorted(set(map(str, self.recorded("judge"))))) or None

    @cached_property
    def custom_solver(self) -> str | None:
        steps = tuple(step.solver for step in self.header.plan.steps)
        if self.manifest.steps in (None, steps):
            return None
        others = [step for step in steps if not step.startswith(f"{PACKAGE}/")]
        return (self.header.eval.solver or ", ".join(others or steps)).removeprefix("inspect_ai/")

    @cached_property
    def _offered(self) -> set[tuple[str, str]] | None:
        """The tools that the model was given, each with its hash. None where that was not recorded."""
        recorded = self.recorded("tools") if self.manifest.tools is not None else []
        return {tool for tools in recorded if isinstance(tools, dict) for tool in tools.items()} if recorded else None

    @property
    def own_tools(self) -> list[str]:
        declared = self.manifest.tools or {}
        return [name for name, hashed in declared.items() if self._offered is None or (name, hashed) in self._offered]

    @property
    def missing_tools(self) -> list[str]:
        return [name for name in self.manifest.tools or {} if name not in self.own_tools]

    @property
    def other_tools(self) -> list[str]:
        return sorted({name for name, _ in (self._offered or set()) - set((self.manifest.tools or {}).items())})

    @cached_property
    def protocol(self) -> dict[str, Any]:
        """What must be equal for a difference in score to be a difference between the models."""
        spec, options = self.header.eval, self.scores.options
        own = {key: options.get(key, self.metadata.get(key)) for key in self.manifest.protocol}
        if isinstance(tools := own.get("tools"), list) and "web_fetch" in tools:
            own.setdefault("fetch_scope", "any")  # which older logs left out
        if not self.metadata:  # another task's prompts are known only by what made them
            plan = [[step.solver, step.params_passed] for step in self.header.plan.steps]
            own = hide_secrets(spec.task_args) | {"dataset": spec.dataset.name, "plan_sha256": digest(plan)}
        others = {k: v for k, v in options.items() if not (v is None or k in own or k.startswith("judge_"))}
        scorer = scorer_of(self.scores.scorer or self.scores.grade or "")
        return own | {
            "task_version": spec.task_version,
            "grading": next(iter(self.recorded("grading")), own.get("grading")),
            "scorer": f"{scorer} {digest(others)[:8]}" if others else scorer,
            "judge": self.judge,
            "judge_config": self._judge_config(),
            "system_message": spec.model_generate_config.merge(self.header.plan.config).system_message,
            "solver": spec.solver,
        }

    def _judge_config(self) -> dict[str, Any] | None:
        """The sampling settings of the `grader` role. A panel's are by member."""
        bound = (self.header.eval.model_roles or {}).get(ROLE) if self.judge else None
        members = bound if isinstance(bound, list) else [bound] if bound else []
        configs = {m.model: m.config.model_dump(include=set(_SAMPLING), exclude_none=True) for m in members}
        given = {model: config for model, config in configs.items() if config}
        return (given if len(members) > 1 else next(iter(given.values()), None)) or None

    @cached_property
    def sampling(self) -> dict[str, Any]:
        """The model's settings and limits. They may differ between runs that are compared, but must be named."""
        spec = self.header.eval
        config = spec.model_generate_config.merge(self.header.plan.config)
        values = {name: getattr(config, name) for name in (*_SAMPLING, *_MORE_SAMPLING)}
        values["max_tokens"] = max(self.recorded("max_tokens") if self.metadata else [], default=config.max_tokens)
        values |= {name: getattr(spec.config, name) for name in _LIMITS}
        return {name: value for name, value in values.items() if value is not None}

    @cached_property
    def really_ran(self) -> dict[str, Any]:
        """Where the transcripts show something other than the task's declaration."""
        ran: dict[str, Any] = {"solver": self.custom_solver} if self.custom_solver else {}
        if self.missing_tools or self.other_tools:
            ran["tools"] = self.own_tools + self.other_tools
        custom = self.metadata.get("custom_tools", {})  # these are behind the blocklist too
        if self.missing_tools and not any(name.startswith("web_") or name in custom for name in self.own_tools):
            ran |= dict.fromkeys(_WEB_SETTINGS)
        elif "web_fetch" in self.missing_tools:
            ran["fetch_scope"] = None
        blocklists = sorted({name for names in self.recorded("blocklists") for name in names})
        if blocklists and blocklists != [self.metadata.get("blocklist")]:
            ran |= {"blocklist": ", ".join(blocklists), "blocklist_sha256": None, "blocklist_published": None}
        return ran

    @cached_property
    def settings(self) -> dict[str, Any]:
        spec = self.header.eval
        settings = {
            "task_version": spec.task_version,
            **{key: value for key, value in self.metadata.items() if key not in _NOT_SETTINGS},
            **{name: spec.task_args.get(name) for name in self.manifest.filters},
            **self.protocol,
            "variant": self.variant,
            "scorer": None if self.has_own_grade else self.protocol["scorer"],
            "sandbox": spec.sandbox.type if spec.sandbox else None,
            **self.sampling,
            **self.really_ran,
            "inspect_ai": spec.packages.get("inspect_ai"),
        }
        return {name: value for name, value in settings.items() if value is not None}

    @property
    def has_own_grade(self) -> bool:
        return bool(self.manifest.grade and is_from(self.scores.grade or "", self.manifest.grade))

    @property
    def rescored(self) -> bool:
        """By `inspect score`, which adds scores after the task's two, or writes them without their package."""
        names = score_names(self.header.eval)
        added = self.scores.grade in names[2:] and not self.scores.outcome_is_current
        return bool(self.metadata) and (added or self.scores.outcome not in (None, f"{PACKAGE}/outcome"))

    @property
    def is_limited(self) -> bool:
        """Whether it was asked for only some of the questions, and finished those."""
        dataset = self.header.eval.dataset
        asked = len(dataset.sample_ids or ())
        finished = self.header.status == "success" and len(self.attempts) == asked * self.epochs
        return finished and asked < (dataset.samples or 0)

    @property
    def is_at_budget(self) -> bool:
        return bool(self.header.error and SPENT in self.header.error.message)

    @cached_property
    def cost(self) -> Cost:
        return run_cost(self.header, self.attempts, self.longest_prompt)

    @property
    def usage(self) -> dict[str, float | None]:
        """Tokens of the model and of the judge, and the cost of both where every price is known."""
        used = self.header.stats.model_usage
        total = sum(usage.total_tokens for usage in used.values())
        if self.imported:  # only the judge was called
            return {"tokens": None, "judge_tokens": total if used else None, "cost": None}
        own = used[self.model].total_tokens if self.model in used else 0
        if self.judge == self.model and (judging := self.header.stats.role_usage.get(ROLE)):
            own -= judging.total_tokens
        return {
            "tokens": own if used else None,
            "judge_tokens": total - own if used else None,
            "cost": self.cost.whole,
        }


def read_run(header: EvalLog) -> Run:
    scores = Scores.of(header)
    if not (scores.grade or is_benchmark(header)):
        raise foreign(header, " and has no scores")
    try:
        summaries = read_eval_log_sample_summaries(header.location)
    except Exception as error:
        raise damaged(header.location, error) from None
    try:
        attempts = [
            scores.attempt_of(sample) for sample in summaries if sample.scores or not was_cancelled(sample.error)
        ]
    except ValueError as error:
        raise UnusableLog(f"{header.location}: under {scores.grade}, {error}") from None
    if not attempts:
        raise UnusableLog(f"{header.location}: holds no finished sample (status: {header.status})")
    if not is_benchmark(header):  # what another task's metadata means is not known
        attempts = [attempt._replace(facts={}) for attempt in attempts]
    return Run(header, manifest_of(header), scores, attempts, longest_prompt(summaries))
