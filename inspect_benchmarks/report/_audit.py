"""Check what a run's tools let through to the model. No score is changed."""

import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, cast

from inspect_ai.event import InfoEvent
from inspect_ai.log import EvalLog, EvalSample, read_eval_log_samples

from .. import stats
from ..figures import question_scores
from ..results.logs import LogSource, Scores, damaged, read_header
from ..scorers import Judge
from ..tools import BUNDLED, EVENT_SOURCE, QUOTES, REPEATS, Blocklist, addresses_in, copied_span, marker_in, quoted_span
from ._figures import percent
from ._json import AuditJson, JudgedAuditJson, jsonable
from ._judged_audit import Findings, judge_samples, summary, summary_lines, unsettled
from ._tables import printable
from ._tool_results import ToolOutput, tool_outputs

_COUNTED = ("searches", "fetches", "calls", "blocked", "refused", "failed", "leaks")


@dataclass(frozen=True, repr=False)
class Audit:
    """Made by `audit()`."""

    blocklist: str  # the one checked against
    run_blocklist: str | None  # the one the run used
    totals: dict[str, int]
    flagged: list[str]  # ids of the questions where something suspect reached the model
    accuracy: float
    accuracy_without_flagged: float
    samples: list[dict[str, Any]]  # those that used the web, or leaked
    judged: JudgedAuditJson | None = None  # what the judge found, if there was one

    @property
    def clean(self) -> bool:
        """No check found a leak, and a judge left no answer in doubt."""
        return not (self.flagged or unsettled(self.judged))

    @property
    def checked(self) -> list[str]:
        """What was looked for."""
        return [
            f"addresses on the blocklist {self.blocklist}",
            "the benchmark's canary and name",
            "searches that quote the question",
            "results that repeat a long span of it",
            *([f"copies in other words behind correct answers, by {self.judged['judge']}"] if self.judged else []),
        ]

    def to_dict(self) -> AuditJson:
        """What `--json` prints."""
        fields = {k: v for k, v in asdict(self).items() if k != "judged" or v}
        return cast(AuditJson, jsonable(fields | {"checked": self.checked}))

    def __repr__(self) -> str:
        lines = [line for sample in self.samples for line in _sample_lines(sample)]
        lines += self._scope_lines()
        lines.append(", ".join(f"{name}: {count:,}" for name, count in self.totals.items()))
        lines.append(
            f"Accuracy: {percent(self.accuracy)} over all, {percent(self.accuracy_without_flagged)} "
            f"without the {len(self.flagged):,} flagged questions."
        )
        lines += summary_lines(self.judged) if self.judged else []
        if self.flagged or self.clean:
            lines.append("Something suspect reached the model." if self.flagged else "These checks found no leak.")
        if count := unsettled(self.judged):
            lines.append(f"Correct answers that are neither cleared nor confirmed: {count:,}.")
        return "\n".join(map(printable, lines))

    def _scope_lines(self) -> Iterator[str]:
        yield f"Checked for: {'; '.join(self.checked)}."
        if not self.judged:
            yield "Not checked: a copy in other words on a site that is not listed. --judge MODEL looks for those."
        yield f"The run's blocklist: {self.run_blocklist or 'none, as it had no web tools'}."
        if self.blocklist == "default" and self.run_blocklist not in (*BUNDLED, "off", None):
            yield "A file that a log names is not opened. To check against it, give it with --blocklist."


def audit(
    log: LogSource,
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
    attempts, attempt_of = [], Scores.of(header).attempt_of
    correct = (sample for sample in _samples(header) if attempt_of(sample).outcome == "correct")
    judged = judge_samples(correct, reader) if reader else {}
    samples: list[dict[str, Any]] = []
    for sample in _samples(header):
        attempts.append(attempt_of(sample))
        findings = _findings(sample, patterns, judged)
        if any(findings.values()):
            samples.append({"id": str(sample.id), "epoch": sample.epoch, "outcome": attempts[-1].outcome, **findings})
    if not attempts:
        raise ValueError(f"{header.location} holds no samples, so it cannot be audited.")
    flagged = list(dict.fromkeys(sample["id"] for sample in samples if sample["leaks"]))
    scores = question_scores(attempts)
    return Audit(
        blocklist=patterns.name,
        run_blocklist=used,
        totals={name: sum(len(sample[name]) for sample in samples) for name in _COUNTED},
        flagged=flagged,
        accuracy=stats.mean(scores.values()),
        accuracy_without_flagged=stats.mean(score for name, score in scores.items() if name not in flagged),
        samples=samples,
        judged=summary(judge, attempts, judged) if judge else None,
    )


def _samples(header: EvalLog) -> Iterator[EvalSample]:
    try:
        yield from read_eval_log_samples(header.location, all_samples_required=False, resolve_attachments="core")
    except Exception as error:
        raise damaged(header.location, error) from None


def _findings(sample: EvalSample, patterns: Blocklist, judged: Findings) -> dict[str, list[Any]]:
    notes: list[Any] = [e.data for e in sample.events if isinstance(e, InfoEvent) and e.source == EVENT_SOURCE]
    searched, fetched, called, blocked, refused, failed = (
        [note for note in notes if note["action"] == action]
        for action in ("searched", "fetched", "called", "blocked", "refused", "failed")
    )
    seen = {url: "web_search" for note in searched for url in note["shown"]}
    seen |= {url: "web_fetch" for note in fetched for url in note["shown"]}
    ours = {"web_search", "web_fetch", "python"} - {note["tool"] for note in called}
    question = _question(sample)
    sent = [("web_search", note["query"]) for note in searched if note["shown"]]
    sent += [(note["tool"], note["request"]) for note in called]
    leaks = [{"tool": tool, "rule": QUOTES, "evidence": query} for tool, query in sent if quoted_span(query, question)]
    # The outputs are what the model really got, whatever the tools say they did.
    for output in tool_outputs(sample):
        if output.tool not in ours:
            seen |= dict.fromkeys(addresses_in(output.text), output.tool)
        elif output.tool == "web_search":
            seen |= dict.fromkeys(re.findall(r"^ *URL: (\S+)", output.text, re.MULTILINE), "web_search")
        if breach := _breach(output, question, patterns, is_code=output.tool == "python" and output.tool in ours):
            leaks.append({"tool": output.tool, "rule": breach[0], "evidence": breach[1]})
    if (finding := judged.get((str(sample.id), sample.epoch))) and finding.found_in:
        leaks.append({"tool": finding.found_in.tool, "rule": "judge", "evidence": finding.quotation or ""})
    leaks += [
        {"tool": tool, "rule": rule, "evidence": url} for url, tool in seen.items() if (rule := patterns.match(url))
    ]
    return {
        "searches": [note["query"] for note in searched],
        "fetches": [note["url"] for note in fetched],
        "calls": [note["request"] for note in called],
        "blocked": [
            {"url": item["url"], "rule": item["rule"]}
            for item in [*(b for n in searched for b in n["blocked"]), *blocked]
        ],
        "refused": [{"query": note["query"], "rule": note["rule"]} for note in refused],
        "failed": [{"request": note.get("query") or note.get("url"), "error": note["error"]} for note in failed],
        "leaks": leaks,
    }


def _question(sample: EvalSample) -> str:
    given = sample.input
    return given if isinstance(given, str) else "\n".join(message.text for message in given if message.role == "user")


def _breach(output: ToolOutput, question: str, patterns: Blocklist, is_code: bool) -> tuple[str, str] | None:
    """The rule that a text breaks, and the evidence."""
    marker = marker_in(output.text)
    if is_code:  # code that prints the benchmark's name or the question got it from the model itself
        return marker if marker and marker[0] == "canary" else None
    if marker:
        return marker
    if span := copied_span(output.text, question):
        return REPEATS, span
    rule = patterns.screen([], [output.text])
    return (rule, f"the result of {output.arguments[:200]}") if rule else None


def _sample_lines(sample: dict[str, Any]) -> Iterator[str]:
    yield f"{sample['id']} (epoch {sample['epoch']}, {sample['outcome']})"
    yield from (f"  searched  {query}" for query in sample["searches"])
    yield from (f"  fetched   {url}" for url in sample["fetches"])
    yield from (f"  called    {request}" for request in sample["calls"])
    yield from (f"  blocked   {item['url'] or 'a result'}  [{item['rule']}]" for item in sample["blocked"])
    yield from (f"  refused   {item['query']}  [{item['rule']}]" for item in sample["refused"])
    yield from (f"  failed    {item['request']}  [{item['error']}]" for item in sample["failed"])
    yield from (f"  LEAK      {item['evidence']}  [{item['rule']}, from {item['tool']}]" for item in sample["leaks"])
