"""Run the leak judge over a log's correct answers, and give the score without the leaks."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from inspect_ai.log import EvalSample

from ..._inspect import run_coroutine
from ..._metrics.attempt import Attempt
from ..._metrics.headline import graded_accuracy
from ...scorers import Judge
from ...tools._findings import tool_outputs
from ..json_types import JudgedAuditJson, JudgedSampleJson
from ..tables import percent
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


def summary(judge: str, attempts: Sequence[Attempt], findings: Findings) -> JudgedAuditJson:
    def accuracy_without(*statuses: str) -> float | None:
        wrong = {key for key, finding in findings.items() if finding.status in statuses}
        return graded_accuracy([replace(a, outcome="incorrect") if a.key in wrong else a for a in attempts])

    counts = Counter(finding.status for finding in findings.values())
    correct = [(attempt.id, attempt.epoch) for attempt in attempts if attempt.outcome == "correct"]
    return {
        "judge": judge,
        "totals": {**{status: counts[status] for status in STATUSES}, "without_tools": len(correct) - len(findings)},
        "accuracy": accuracy_without("confirmed"),
        "accuracy_at_least": accuracy_without("confirmed", "unverified", "failed"),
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
    yield f"Accuracy with confirmed leaks counted as wrong: {percent(judged['accuracy'])}."
    if unsettled(judged):
        yield f"With the unverified and the failed counted as wrong too: {percent(judged['accuracy_at_least'])}."
