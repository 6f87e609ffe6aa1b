"""`audit`: check what a run's tools let through to the model. No score is changed."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping

from inspect_ai.log import EvalLog, EvalSample, read_eval_log_samples

from ..._metrics.attempt import Key
from ..._metrics.headline import score_of
from ..._record.finding import run_in
from ..._record.logs import LogSources, damaged, read_header
from ..._record.run import Run
from ...scorers import Judge
from ...tools._blocklist import BUNDLED, Blocklist
from ...tools._findings import Findings, findings_in
from ..json_types import AuditedSampleJson, AuditJson
from ..report.scores import headline_json
from ..result import Result
from ..tables import lines_text, score_text
from .judged import judge_samples, summary, summary_lines, unsettled
from .leak_judge import Finding

_CHECKS = (
    "the benchmark's canary and name",
    "searches that quote the question",
    "results that repeat a long span of it",
)


class Audit(Result[AuditJson]):
    """Made by `audit()`."""

    def __init__(self, json: AuditJson) -> None:
        self.judged = json.get("judged")
        super().__init__(json, exit_code=int(bool(json["flagged"] or unsettled(self.judged))))

    @property
    def clean(self) -> bool:
        """No check found a leak, and a judge left no answer in doubt."""
        return not self.exit_code

    def to_text(self, width: int = 200) -> str:
        return lines_text(self._lines(self._json))

    def _lines(self, result: AuditJson) -> Iterator[str]:
        for sample in result["samples"]:
            yield from _sample_lines(sample)
        yield f"Checked for: {'; '.join(result['checked'])}."
        if not self.judged:
            yield "Not checked: a copy in other words on a site that is not listed. --judge MODEL looks for those."
        yield f"The run's blocklist: {result['run_blocklist'] or 'none, as it had no web tools'}."
        if result["blocklist"] == "default" and result["run_blocklist"] not in (*BUNDLED, "off", None):
            yield "A file that a log names is not opened. To check against it, give it with --blocklist."
        yield ", ".join(f"{name}: {count:,}" for name, count in result["totals"].items())
        unflagged = score_text(own) if (own := result["headline_without_flagged"]) else "n/a"
        yield (
            f"Accuracy: {score_text(result['headline'])} over all, {unflagged} "
            f"without the {len(result['flagged']):,} flagged questions."
        )
        yield from summary_lines(self.judged) if self.judged else ()
        if result["flagged"] or self.clean:
            yield "Something suspect reached the model." if result["flagged"] else "These checks found no leak."
        if count := unsettled(self.judged):
            yield f"Correct answers that are neither cleared nor confirmed: {count:,}."


def audit(
    log: LogSources,
    blocklist: str | os.PathLike[str] | None = None,
    *,
    judge: str | None = None,
    judge_base_url: str | None = None,
    judge_api_key_var: str | None = None,
) -> Audit:
    """List, by sample, what was searched, blocked and refused, and anything suspect that got through.

    Args:
        log: The log to check.
        blocklist: `default`, `strict` or a file. By default today's version of the run's own list if that is
            a bundled one, and otherwise `default`: a file that the log names is never opened.
        judge: A model to read the tool results behind each correct answer, for copies that no list names.
        judge_base_url: An OpenAI-compatible endpoint that serves the judge.
        judge_api_key_var: The name of the environment variable that holds its key.
    """
    if not (judge or "").strip(", ") and (judge is not None or judge_base_url or judge_api_key_var):
        raise ValueError("Name the model that is to read the tool results, with --judge.")
    reader = Judge(judge, judge_base_url, judge_api_key_var) if judge else None
    header = read_header(log)
    used = (header.eval.metadata or {}).get("blocklist")
    patterns = Blocklist.load(blocklist or (used if used in BUNDLED else "default"))
    run = run_in(header)
    correct = {attempt.key for attempt in run.attempts if attempt.is_correct}
    judged = judge_samples((s for s in _samples(header) if (str(s.id), s.epoch) in correct), reader) if reader else {}
    result = _summary(run, patterns, list(_audited(run, patterns, judged)))
    if judge:
        result["judged"] = summary(judge, run, judged)
        result["checked"].append(f"copies in other words behind correct answers, by {judge}")
    return Audit(result)


def _summary(run: Run, patterns: Blocklist, samples: list[AuditedSampleJson]) -> AuditJson:
    totals = Counter(dict.fromkeys(Findings.__annotations__, 0))
    for sample in samples:
        totals.update({kind: len(items) for kind, items in sample.items() if isinstance(items, list)})
    flagged = list(dict.fromkeys(sample["id"] for sample in samples if sample["leaks"]))
    others = [attempt for attempt in run.attempts if attempt.id not in flagged]
    whole = score_of(run.attempts, run.manifest.split_by)
    unflagged = score_of(others, run.manifest.split_by) if others else None
    return {
        "blocklist": patterns.name,
        "run_blocklist": run.metadata.get("blocklist"),
        "checked": [f"addresses on the blocklist {patterns.name}", *_CHECKS],
        "totals": dict(totals),
        "flagged": flagged,
        "headline": headline_json(whole),
        "headline_without_flagged": headline_json(unflagged) if unflagged else None,
        "accuracy": whole.estimate,
        "accuracy_without_flagged": unflagged.estimate if unflagged else None,
        "samples": samples,
    }


def _audited(run: Run, patterns: Blocklist, judged: Mapping[Key, Finding]) -> Iterator[AuditedSampleJson]:
    """The samples in which a tool did anything."""
    outcomes = {attempt.key: attempt.outcome for attempt in run.attempts}
    for sample in _samples(run.header):
        key, found = (str(sample.id), sample.epoch), findings_in(sample, patterns)
        if (finding := judged.get(key)) and finding.found_in:
            found["leaks"].append({"tool": finding.found_in.tool, "rule": "judge", "evidence": finding.quotation or ""})
        if any(found.values()):
            yield {"id": key[0], "epoch": key[1], "outcome": outcomes.get(key, "ungraded"), **found}


def _samples(header: EvalLog) -> Iterator[EvalSample]:
    try:
        yield from read_eval_log_samples(header.location, all_samples_required=False, resolve_attachments="core")
    except Exception as error:
        raise damaged(header.location, error) from None


def _sample_lines(sample: AuditedSampleJson) -> Iterator[str]:
    yield f"{sample['id']} (epoch {sample['epoch']}, {sample['outcome']})"
    yield from (f"  searched  {query}" for query in sample["searches"])
    yield from (f"  fetched   {url}" for url in sample["fetches"])
    yield from (f"  called    {request}" for request in sample["calls"])
    yield from (f"  blocked   {item['url'] or 'a result'}  [{item['rule']}]" for item in sample["blocked"])
    yield from (f"  refused   {item['query']}  [{item['rule']}]" for item in sample["refused"])
    yield from (f"  failed    {item['request']}  [{item['error']}]" for item in sample["failed"])
    yield from (f"  LEAK      {item['evidence']}  [{item['rule']}, from {item['tool']}]" for item in sample["leaks"])
