"""Run the leak judge over a log's correct answers, and give the score without the leaks."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from inspect_ai.log import EvalSample

from ..._inspect import run_coroutine
from ..._metrics.attempt import UNREVIEWED
from ..._metrics.headline import Score, score_of
from ..._record.run import Run
from ...scorers import Judge
from ...tools._findings import tool_outputs
from ..json_types import JudgedAuditJson, JudgedSampleJson
from ..report.scores import headline_json
from ..tables import percent, score_text
from .leak_judge import STATUSES, Finding, LeakJudge

AT_ONCE = 10  # samples, which is also how many are in memory

Findings = dict[tuple[str, int], Finding]  # by id and epoch


def judge_samples(samples: Iterator[EvalSample], judge: Judge) -> Findings:
    """A sample with no tool result gets no finding."""
    findings: Findings = {}
    reviewer = LeakJudge(judge)

    async def work(reader: ThreadPoolExecutor) -> None:
        while sample := await asyncio.wrap_future(reader.submit(next, samples, None)):
            if outputs := tool_outputs(sample):
                findings[str(sample.id), sample.epoch] = await reviewer.review(sample, outputs)

    async def work_together() -> None:
        with ThreadPoolExecutor(1) as reader:
            await asyncio.gather(*(work(reader) for _ in range(AT_ONCE)))

    run_coroutine(work_together())
    return findings


def summary(judge: str, run: Run, findings: Findings) -> JudgedAuditJson:
    def score_without(*statuses: str) -> Score:
        wrong = {key for key, finding in findings.items() if finding.status in statuses}
        marked = [replace(a, outcome="incorrect", review=UNREVIEWED) if a.key in wrong else a for a in run.attempts]
        return score_of(marked, run.manifest.split_by)

    counts = Counter(finding.status for finding in findings.values())
    correct, score = [attempt.key for attempt in run.attempts if attempt.is_correct], score_without("confirmed")
    return {
        "judge": judge,
        "totals": {**{status: counts[status] for status in STATUSES}, "without_tools": len(correct) - len(findings)},
        "headline": headline_json(score),
        "accuracy": score.estimate,
        "accuracy_at_least": score_without("confirmed", "unverified", "failed").least,
        "samples": [
            _sample(*key, findings[key]) for key in correct if key in findings and findings[key].status != "clean"
        ],
    }


def _sample(name: str, epoch: int, finding: Finding) -> JudgedSampleJson:
    source = finding.found_in
    return {
        "id": name,
        "epoch": epoch,
        "status": finding.status,
        "source": f"{source.tool} {source.arguments[:200]}".strip() if source else None,
        "quotation": finding.quotation,
        "explanation": finding.explanation,
    }


def unsettled(judged: JudgedAuditJson | None) -> int:
    return judged["totals"]["unverified"] + judged["totals"]["failed"] if judged else 0


def summary_lines(judged: JudgedAuditJson) -> Iterator[str]:
    for sample in judged["samples"]:
        name, quotation = f"{sample['id']} (epoch {sample['epoch']})", sample["quotation"]
        if sample["status"] == "confirmed":
            yield f'{name}: CONFIRMED leak, from {sample["source"]}: "{quotation}"'
        elif sample["status"] == "unverified":
            yield f'{name}: UNVERIFIED. The judge sees a copy, but its quotation cannot be verified: "{quotation}"'
        else:
            yield f"{name}: FAILED. The judge did not read it all."
        yield f"  {sample['explanation'][:500]}"
    counts = ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in judged["totals"].items())
    yield f"Correct answers, as read by {judged['judge']}: {counts}"
    yield f"Accuracy with confirmed leaks counted as wrong: {score_text(judged['headline'])}."
    if unsettled(judged):
        yield f"With the unverified, failed and ungraded as wrong too: {percent(judged['accuracy_at_least'])}."
