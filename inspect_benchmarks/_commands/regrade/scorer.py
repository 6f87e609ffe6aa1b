"""Rebuild the scorer that a log records, with the judge that graded it or with another.

A log may be anyone's. So it never chooses an address, a key's variable, or a file outside the current folder.
"""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from inspect_ai.log import EvalLog
from inspect_ai.model import Model, ModelConfig, get_model
from inspect_ai.scorer import Scorer
from inspect_ai.util import registry_create

from ..._inspect import PACKAGE, failure_of, load_task_file
from ..._manifest import WRITTEN_BY
from ..._migrations import default_judge
from ..._record.run import Run
from ..._record.settings import grader_role
from ...scorers._judge import Judge, JudgeSpec, is_same_address
from ...scorers._policy import SAMPLE_ERROR

_PLAIN_ARGUMENTS = ("responses_api", "service_tier", "stream", "streaming", "dtype", "device", "do_sample")


def own_arguments(run: Run) -> dict[str, Any]:
    """The logged scorer's arguments, naming the judge that really graded unless that is the `grader` role.

    Today's default may be another, as may the header's role after `inspect score`.
    """
    arguments, grading = dict(run.log.names.arguments), run.settings.protocol["grading"]
    role = JudgeSpec(",".join(member.model for member in grader_role(run.header)))
    if grading in (None, "rules") or arguments.get("judge_base_url"):
        return arguments
    if arguments.get("judge_model"):
        return arguments | ({"judge_model": run.judge} if JudgeSpec(run.judge).moves(JudgeSpec.of(arguments)) else {})
    if role.model and not JudgeSpec(run.judge).moves(role):
        return arguments
    return arguments | {"judge_model": run.judge or default_judge(run.metadata)}


def choose_judge(runs: Sequence[Run], asked: JudgeSpec) -> tuple[Run | None, dict[str, Any]]:
    """The run that the chosen judge has already made of the first run's answers, if any; and the scorer's arguments."""
    run, arguments = runs[0], own_arguments(runs[0])
    grading = run.settings.protocol["grading"]
    if run.log.names.scorer is None:
        raise ValueError(f"{run.header.location} records no scorer. Use `inspect score` to give it one.")
    if not any(asked):
        return run, arguments
    if not (grading or "judge_model" in arguments):
        raise ValueError(f"{run.header.eval.task} uses no judge. Pass --all alone to apply today's rules again.")
    own = _judge_of(run)
    if asked.model and JudgeSpec(run.judge).members == asked.members:  # as the log has it, or as it was given
        asked = asked._replace(model=own.model)
    spec = asked.over(own)
    for other in runs:
        if other.settings.protocol["scorer"] == run.settings.protocol["scorer"] and _was_judged_by(other, spec):
            known = own_arguments(other)
            if model := known.get("judge_model"):
                return other, _with_judge(known, spec._replace(model=model))
            return other, known
    if not (asked.model or arguments.get("judge_model")):  # the role's models, at another address
        spec = spec._replace(model=re.sub(r"(?<![^,])(?:openai-api/[^/]+|[^/,]+)/", "", spec.model or ""))
    return None, _with_judge(arguments, spec) | ({"grading": "judge"} if grading == "rules" else {})


def _was_judged_by(run: Run, spec: JudgeSpec) -> bool:
    theirs = _judge_of(run)
    if run.settings.protocol["grading"] == "rules" or spec.members != theirs.members:
        return False
    if spec.base_url:
        return is_same_address(spec.base_url, theirs.base_url)
    return not own_arguments(run).get("judge_base_url")


def _judge_of(run: Run) -> JudgeSpec:
    spec, role = JudgeSpec.of(own_arguments(run)), grader_role(run.header)
    if spec.model or not role or run.settings.protocol["grading"] == "rules":
        return spec
    return JudgeSpec(",".join(member.model for member in role), role[0].base_url)


def _with_judge(arguments: Mapping[str, Any], spec: JudgeSpec) -> dict[str, Any]:
    return {**arguments, **{name: value for name, value in spec.arguments.items() if value or name in arguments}}


def check_consent(run: Run, arguments: Mapping[str, Any], asked: JudgeSpec) -> None:
    """Refuse an address or a key's variable that only the log names, and a default judge that nobody chose."""
    spec = JudgeSpec.of(arguments)
    if arguments.get("grading") == "rules":
        return
    if (spec.base_url and not asked.base_url) or (spec.api_key_var and not asked.api_key_var):
        raise _needs_flags(spec.base_url, spec.api_key_var)
    by_default = not (run.judge or asked.model or spec.base_url or run.log.names.arguments.get("judge_model"))
    if by_default and run.manifest.private and spec.model:
        raise ValueError("These questions are your own, and no judge has had them. Name one with --judge.")


def advice_on(run: Run, endpoint: JudgeSpec) -> list[str]:
    """The commands that grade a run's ungraded attempts. `endpoint` is one that the user has named."""
    log, ungraded = shlex.quote(run.header.location), [attempt for attempt in run.attempts if not attempt.is_graded]
    ties = [attempt for attempt in ungraded if attempt.is_tied]
    errors = [attempt for attempt in ungraded if attempt.reason == SAMPLE_ERROR]
    others = [a for a in ungraded if a.reason not in (SAMPLE_ERROR, "excluded") and not a.is_tied]
    awaiting = [attempt for attempt in run.attempts if attempt.regrade_failed]
    flags = _flags(endpoint.base_url, endpoint.api_key_var)
    if run.settings.protocol["grading"] == "rules" and any(attempt.reason == "needs_judge" for attempt in others):
        flags = "--judge MODEL"
    steps = {
        f"answers are ungraded. Run: inspect-benchmarks regrade {log} {flags}".rstrip(): others,
        f"answers await a new verdict. Run: inspect-benchmarks regrade {log} {flags}".rstrip(): awaiting,
        f"answers have a tied panel. Run: inspect-benchmarks review {log} --disputed --output tied.csv": ties,
        f"samples have no reply to grade. Run: {_how_to_ask_again(run)}": errors,
    }
    return [f"{len(attempts):,} {step}" for step, attempts in steps.items() if attempts]


def _how_to_ask_again(run: Run) -> str:
    if run.imported:
        return "`grade`, with the files completed"
    if run.latest.header.eval.shards or WRITTEN_BY in run.metadata:
        return "the same `run` command again"
    return f"inspect eval-retry {shlex.quote(run.latest.header.location)}"


def grader_for(header: EvalLog, arguments: Mapping[str, Any], asked: JudgeSpec) -> list[Model]:
    """The `grader` role with its logged sampling, at an address that this command or its environment names."""
    is_used = not arguments.get("judge_model") and arguments.get("grading") != "rules"
    return [_member(logged, asked) for logged in grader_role(header) if is_used]


def _member(logged: ModelConfig, asked: JudgeSpec) -> Model:
    Judge(logged.model, asked.base_url, asked.api_key_var)  # checks the two flags
    key = os.environ.get(asked.api_key_var) if asked.api_key_var else "none" if asked.base_url else None
    if asked.api_key_var and not key:
        raise ValueError(f"The environment variable {asked.api_key_var} is not set.")
    config = logged.config.model_copy(update={"extra_headers": None})
    arguments = {name: value for name, value in logged.args.items() if name in _PLAIN_ARGUMENTS}
    try:
        model = get_model(logged.model, config=config, base_url=asked.base_url, api_key=key, memoize=False, **arguments)
    except Exception as error:
        otherwise = f" {_needs_flags(logged.base_url, 'VARIABLE')}" if logged.base_url else ""
        raise ValueError(f"Cannot regrade: {failure_of(error).text}{otherwise}") from None
    if logged.base_url and not is_same_address(model.api.base_url, logged.base_url):
        raise _needs_flags(logged.base_url, "VARIABLE")
    return model


def _flags(address: str | None, variable: str | None) -> str:
    flags = {"--judge-base-url": address, "--judge-api-key-var": variable}
    return shlex.join(word for flag, value in flags.items() if value for word in (flag, str(value)))


def _needs_flags(address: str | None, variable: str | None) -> ValueError:
    return ValueError(
        "This log says where its judge was, or which key it got. A log can come from anyone, so nothing was sent. "
        f"If you trust that, add: {_flags(address, variable)}\nOr have another judge grade all of it, with --judge."
    )


def rebuild(run: Run, options: dict[str, Any]) -> Scorer:
    """A log may have dropped the package from the name, or the scorer may be in the task's own file."""
    header, name = run.header, run.log.names.scorer or ""
    _check_arguments(name, {key: value for key, value in options.items() if not key.startswith("judge_")})
    package = (header.eval.task_registry_name or "").rpartition("/")[0]
    names = [name, f"{package}/{name}", f"{PACKAGE}/{name}"]
    scorer = _create(names, options)
    if scorer is None and (file := _task_file(header)):
        load_task_file(file)
        scorer = _create(names, options)
    if scorer is None:
        raise ValueError(f"The scorer {name} cannot be found. Install its package, or go to its task's folder.")
    return scorer


def _task_file(header: EvalLog) -> str | None:
    """Where the log says, or else by its name alone; but only within the current folder."""
    places = [header.eval.task_file, Path(header.eval.task_file).name] if header.eval.task_file else []
    return next((place for place in places if os.path.isfile(place) and _is_here(place)), None)


def _is_here(path: str) -> bool:
    return Path(path).expanduser().resolve().is_relative_to(Path.cwd().resolve())


def _check_arguments(scorer: str, value: object, name: str = "") -> None:
    """Other people's scorers take models with their addresses, and read a template from any path or URL."""
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else ((name, item) for item in value):
            _check_arguments(scorer, item, str(key))
    elif isinstance(value, str) and value:
        outside = re.fullmatch(r"\w+://\S+", value) or (
            os.path.isfile(os.path.expanduser(value)) and not _is_here(value)
        )
        if outside or re.search("base_url|api_key", name):
            raise ValueError(
                f"The log gives the scorer {scorer} {name}={value!r:.100}. A log can come from anyone, so it may name "
                "no address, key or outside file. If you trust it, use `inspect score`."
            )


def _create(names: list[str], options: dict[str, Any]) -> Scorer | None:
    for name in names:
        try:
            return registry_create("scorer", name, **options)
        except LookupError:
            continue
        except TypeError as error:
            raise ValueError(f"The scorer {name} does not take these arguments: {error}") from None
    return None
