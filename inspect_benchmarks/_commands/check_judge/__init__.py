"""`check-judge`: test judges on replies that are known to be right or wrong."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai import Task

from ...scorers._judge import JudgeSpec
from ..loading import load_task
from ..replaying import Replay
from ..result import Result
from .summary import JudgeCheckJson, summarise, to_text
from .trial import probes_for, try_judge


class JudgeCheck(Result[JudgeCheckJson]):
    """Made by `check_judge()`."""

    def to_text(self, width: int = 200) -> str:
        return to_text(self._json, width)


def check_judge(
    task: str | Task,
    *,
    judge: str | Sequence[str] | None = None,
    judge_base_url: str | None = None,
    judge_api_key_var: str | None = None,
    limit: int = 50,
    seed: int = 0,
    threshold: float = 0.05,
    log_dir: str | None = None,
    task_args: Mapping[str, Any] | None = None,
    max_connections: int | None = None,
) -> JudgeCheck:
    """Test judges with no model under test. It makes up to 10 judge calls for each question.

    Args:
        task: One of ours by name, any `Benchmark` as FILE@TASK or PACKAGE/TASK, or a built task.
        judge: The judge to test, or several. By default the task's own.
        judge_base_url: An OpenAI-compatible endpoint that serves the judges.
        judge_api_key_var: The name of the environment variable that holds its key.
        limit: How many questions to use.
        seed: Draws the questions and the replies.
        threshold: The highest error rate that passes.
        log_dir: Where to keep each judge's transcripts.
        task_args: The task's arguments.
        max_connections: How many judge calls to make at once.
    """
    built, trials, not_checked = load_task(task, task_args), [], []
    probes, names = probes_for(built, limit, seed), [judge] if isinstance(judge, str) else judge
    with tempfile.TemporaryDirectory() as scratch:
        replay = Replay(log_dir or scratch, max_connections)
        for name in dict.fromkeys(names or [""]):
            print(f"Sending {len(probes):,} replies to {name or 'the judge'}", file=sys.stderr)
            try:
                trials.append(
                    try_judge(built, probes, JudgeSpec(name or None, judge_base_url, judge_api_key_var), replay)
                )
            except ValueError as error:  # it must not cost the verdicts that other judges were paid for
                not_checked.append(str(error).partition("\n")[0])
    if not trials:
        raise ValueError("\n".join(not_checked))
    check = summarise((built.metadata or {})["benchmark"], trials, not_checked, seed, threshold)
    exit_code = 2 if not_checked else 0 if all(one["passed"] for one in check["judges"]) else 1
    return JudgeCheck(check, exit_code, [f"Error: {cause}" for cause in not_checked])
