"""Send probes to one judge, through the task's own scorer."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from inspect_ai import Task, task_with
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalSample, read_eval_log_samples
from inspect_ai.model import ModelUsage
from inspect_ai.scorer import Scorer
from inspect_ai.util import registry_create, registry_info

from ..._inspect import arguments_of
from ..._solvers.replay import Recorded
from ...scorers._judge import JudgeSpec
from ...scorers._policy import held_to_policy, right_or_wrong
from ..replaying import Replay
from .replies import Probe, make_probes


class ProbeResult(NamedTuple):
    probe: Probe
    accepted: bool | None  # None where there was no verdict
    call_failed: bool  # as opposed to a reply that could not be read
    explanation: str

    @property
    def is_error(self) -> bool:
        return self.accepted is not None and self.accepted != self.probe.is_right


@dataclass(frozen=True)
class Trial:
    judge: str
    results: list[ProbeResult]
    not_asked: int  # replies that the scorer settled without its judge
    usage: ModelUsage
    log: str


def probes_for(task: Task, limit: int, seed: int) -> list[Probe]:
    scorer = _scorer_of(task)
    if hasattr(scorer, "settings") and "grading" not in scorer.settings:
        raise ValueError(f"{task.name} uses no judge, so there is none to check.")

    def is_rubric(sample: Sample) -> bool:
        return bool(hasattr(scorer, "rubric") and scorer.rubric.applies_to(sample.metadata or {}))

    if probes := make_probes(list(task.dataset), is_rubric, limit, seed):
        return probes
    raise ValueError(f"No question of {task.name} has a reference answer to build replies from.")


def try_judge(task: Task, probes: Sequence[Probe], judge: JudgeSpec, replay: Replay) -> Trial:
    """Raises ValueError if the judge fails its check, or the scorer does not ask it."""
    by_id = {f"{probe.sample.id}/{probe.kind}": probe for probe in probes}
    scorer, grader = _asking(_scorer_of(task), judge)
    # With none of a Benchmark's metadata, so that no report takes it for a run of that benchmark.
    trial = task_with(
        copy.copy(task),
        name="check_judge",
        dataset=[probe.sample.model_copy(update={"id": name}) for name, probe in by_id.items()],
        scorer=scorer,
        epochs=1,
        metadata={"grading": "judge", "manifest": (task.metadata or {}).get("manifest", {})},
        headline_metric=None,
        viewer=None,
    )
    log = replay.run(trial, {(name, 1): Recorded(probe.reply, "stop") for name, probe in by_id.items()}, grader=grader)
    results, asked = {}, set[str]()
    for sample in read_eval_log_samples(log.location, resolve_attachments=True):
        if models := _models_asked(sample) - {log.eval.model}:
            results[sample.id] = _result(by_id[str(sample.id)], sample)
            asked |= models
    if not results:
        raise ValueError(f"The scorer of {task.name} asked no judge. If it takes the grader role, pass --judge.")
    if grader and asked != set(grader.split(",")):
        raise ValueError(f"The scorer of {task.name} asked {', '.join(sorted(asked))}, not {grader}. Set it with -T.")
    usage = sum(log.stats.model_usage.values(), ModelUsage())
    in_order = [results[name] for name in by_id if name in results]
    return Trial(judge.model or ",".join(sorted(asked)), in_order, len(by_id) - len(results), usage, log.location)


def _scorer_of(task: Task) -> Scorer:
    assert task.scorer
    return task.scorer[0]


def _asking(scorer: Scorer, judge: JudgeSpec) -> tuple[Scorer, str | None]:
    """The scorer with this judge and no rules before it; and the judge, if it can only be given as the grader role."""
    if getattr(scorer, "settings", {}).get("grading") in ("cascade", "rules"):
        scorer = _changed(scorer, {"grading": "judge"}) or scorer
    options = arguments_of(scorer)
    own = JudgeSpec.of(options)
    wanted = judge.over(own if own.model else own._replace(model=judge.model)).arguments
    given = {name: value for name, value in wanted.items() if value != options.get(name)} if any(judge) else {}
    if given and (rebuilt := _changed(scorer, given)):
        return rebuilt, None
    if judge.base_url or judge.api_key_var:
        raise ValueError(f"The scorer {registry_info(scorer).name} takes no endpoint. Use openai-api/NAME/MODEL.")
    return scorer, None if own.model and not given else judge.model


def _changed(scorer: Scorer, changes: dict[str, Any]) -> Scorer | None:
    """None if it does not take these arguments."""
    try:
        return held_to_policy(registry_create("scorer", registry_info(scorer).name, **arguments_of(scorer) | changes))
    except TypeError:
        return None


def _models_asked(sample: EvalSample) -> set[str]:
    """While it was scored. The judge's start-up check is logged with the first sample, before that."""
    scoring = itertools.dropwhile(lambda event: getattr(event, "name", None) != "scorers", sample.events)
    return {event.model for event in scoring if isinstance(event, ModelEvent)}


def _result(probe: Probe, sample: EvalSample) -> ProbeResult:
    score = next(iter((sample.scores or {}).values()), None)
    if score is None:
        return ProbeResult(probe, None, True, sample.error.message if sample.error else "The scorer gave no score.")
    metadata, accepted = score.metadata or {}, right_or_wrong(score)
    if accepted is not None and not probe.is_right and metadata.get("points"):
        accepted = True  # under a rubric, a wrong reply must earn nothing
    return ProbeResult(probe, accepted, accepted is None and "fault" in metadata, score.explanation or "")
