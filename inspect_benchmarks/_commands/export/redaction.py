"""Take from a run only what may be shared. A field that is not named here is left out, and free text is hashed."""

import dataclasses
import os
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from ... import __all__ as own_tasks
from ..._errors import RunStopped
from ..._manifest import GATE, IMPORTED, LOG_FORMAT, RUN_NAME, TITLE
from ..._metrics.attempt import UNREVIEWED, Attempt, by_question
from ..._metrics.others import same_value
from ..._record.exports import ExportedRun
from ..._record.run import Run
from ..._record.settings import Settings, hashed
from ..flags import flags_of

_FIGURES = (
    *("tokens", "input_tokens", "output_tokens", "judge_tokens", "has_cost", "model_cost", "cost_at_cap", "judge_cost"),
    *("confidence", "points", "disputed", "judge_saved", "cut_off", "max_tokens", "tool_calls", "tool_errors"),
    *("tool_calls_as_text", "prompt_cut", "hidden_cap", "cut_to_fit", "cached"),
)
_CODES = ("reason", "grading", "decided_by", "read_by", "ending")  # ours are words joined by underscores
_NAMED_SAMPLING = ("reasoning_effort", "effort", "verbosity", "reasoning_summary", "reasoning_history", "dtype")
_BLANK = Attempt("", 0, "ungraded", {})


def redacted(run: Run) -> ExportedRun:
    reviewers = dict.fromkeys(label.reviewer for attempt in run.attempts for label in attempt.review.labels)
    aliases = {name: f"reviewer {number}" for number, name in enumerate(reviewers, 1)}
    answers, flags = _numbered_answers(run), flags_of(run)
    method = [flag.partition(": ")[0] for flag in flags.method]  # a solver is named by its file
    return ExportedRun(
        header=_header(run),
        grade=run.log.names.grade,
        flags=flags._replace(method=method),
        settings=_settings(run),
        spending=run.spending,
        attempts=[_attempt(attempt, run, aliases) | answers.get(attempt.key, {}) for attempt in run.attempts],
    )


def _model(name: str) -> str:
    """A model's name, or a panel's. Of a path or an address it keeps only the last part."""
    if "," in name:
        return ",".join(map(_model, name.split(",")))
    provider, _, rest = name.partition("/")
    is_path = re.search(r"(?:^|/)[/.~]|[:\\][/\\]", rest) or os.path.exists(rest) or rest.count("/") > 2
    return f"{provider}/{PureWindowsPath(rest).name}" if is_path else name


def _header(run: Run) -> dict[str, Any]:
    spec, latest, metadata = run.header.eval, run.latest.header.eval, run.metadata
    kept = {key: metadata[key] for key in ("benchmark", "log_format", GATE, RUN_NAME, TITLE) if key in metadata}
    if metadata:
        is_own = run.benchmark in own_tasks
        variant = run.variant and (run.variant if is_own and not run.manifest.private else hashed(run.variant))
        kept |= {"variant": variant, "manifest": run.manifest.model_dump(mode="json"), "log_format": LOG_FORMAT}
        kept |= {"dataset": "sample"} if run.is_sample_data else {}
        kept |= {key: metadata[key] for key in ("image_questions_left_out", "encodings") if key in metadata}
    if run.imported:
        kept[IMPORTED] = {key: run.imported.get(key) for key in ("by_logprob", "skipped")}
        kept[IMPORTED]["model"] = _model(run.model)
    stop = run.stop_code and repr(RunStopped("The run was stopped.", run.stop_code))
    asked = {attempt.id for attempt in run.attempts}
    return {
        "status": run.status,
        "error": stop and {"message": stop, "traceback": "", "traceback_ansi": ""},
        "eval": {
            "eval_id": spec.eval_id,
            "created": spec.created,
            "task": run.benchmark,
            "task_version": spec.task_version,
            "model": _model(spec.model),
            "dataset": {
                "samples": run.dataset_size,
                "shuffled": run.is_shuffled,
                "sample_ids": sorted(run.selection - asked),
            },
            "config": {"epochs": latest.config.epochs},
            "packages": {name: version for name, version in spec.packages.items() if name.startswith("inspect_")},
            "metadata": kept | ({} if run.step is None else {"step": run.step}),
        },
    }


def _settings(run: Run) -> Settings:
    """The words that our own tasks declare are kept, such as `judge` or `logprob`. Any other text is hashed."""
    own, is_own = run.settings, run.benchmark in own_tasks
    declared = [*(run.manifest.protocol if is_own else ()), "grading", "scorer"]

    def kept(settings: Mapping[str, Any], words: Any = ()) -> dict[str, Any]:
        return {k: v if _is_plain(v, k in words or k.endswith("sha256")) else hashed(v) for k, v in settings.items()}

    is_published = is_own and not run.manifest.private
    data = {
        k: v for k, v in own.details.items() if is_published and k in ("dataset", "dataset_split", "dataset_revision")
    }
    judge = own.protocol["judge"]
    return dataclasses.replace(
        own,
        protocol=kept(own.protocol, declared) | ({"judge": judge} if judge and _model(judge) == judge else {}),
        as_run=kept(own.as_run, ["tools"]),
        filters=kept(own.filters, own.filters if is_published else ()),
        sampling=kept(own.sampling, _NAMED_SAMPLING),
        serving=kept(own.serving, _NAMED_SAMPLING),
        details=data,
    )


def _is_plain(value: object, words: bool) -> bool:
    """Whether it holds no text, or with `words` none but single words."""
    if isinstance(value, Mapping | list | tuple):
        return all(_is_plain(item, words) for item in (value.values() if isinstance(value, Mapping) else value))
    return not isinstance(value, str) or (words and bool(re.fullmatch(r"[\w-]{0,64}", value, re.ASCII)))


def _attempt(attempt: Attempt, run: Run, aliases: Mapping[str, str]) -> dict[str, Any]:
    def code(word: str | None) -> str | None:
        return word if word is None or re.fullmatch(r"[a-z_]{1,32}", word) else hashed(word)

    keys = (*run.manifest.groups, run.manifest.split_by or "")
    fields = {name: getattr(attempt, name) for name in _FIGURES}
    fields |= {name: code(getattr(attempt, name)) for name in _CODES}
    fields |= {name: _model(own) for name in ("judge", "fallback") if (own := getattr(attempt, name))}
    if attempt.votes:
        fields["votes"] = {_model(judge): vote for judge, vote in attempt.votes.items()}
    if attempt.review != UNREVIEWED:
        labels = tuple(label._replace(reviewer=aliases[label.reviewer], note="") for label in attempt.review.labels)
        fields["review"] = attempt.review._replace(labels=labels)
        fields["unedited"] = attempt.unedited and (attempt.unedited[0], code(attempt.unedited[1]))
    if not run.metadata and attempt.question:  # no hash of the dataset says that two runs had the same questions
        fields["question"] = hashed(attempt.question)
    groups = {key: attempt.groups[key] for key in keys if key in attempt.groups}
    set_fields = {name: value for name, value in fields.items() if value != getattr(_BLANK, name)}
    return {"id": attempt.id, "epoch": attempt.epoch, "outcome": attempt.outcome, "groups": groups, **set_fields}


def _numbered_answers(run: Run) -> dict[tuple[str, int], dict[str, str]]:
    """For a vote among epochs: equal wrong answers get the same number. A hash of a short answer would give it away."""
    numbers, as_maths = {}, "majority_math" in run.manifest.figures
    wrong = (
        attempt for attempt in run.attempts if run.epochs > 1 and attempt.outcome == "incorrect" and attempt.answer
    )
    for attempts in by_question(wrong).values():
        answers = [attempt.answer or "" for attempt in attempts]
        for attempt, answer in zip(attempts, answers, strict=True):
            same = (n for n, own in enumerate(answers, 1) if own == answer or (as_maths and same_value(answer, own)))
            numbers[attempt.key] = {"answer": str(next(same))}
    return numbers
