"""`inspect-benchmarks grade`."""

import contextlib
import dataclasses
import json
import sys
from pathlib import Path

import click

from .._collector import collect_rarely, kept_until_exit
from .output import as_json, warn, width
from .replaying import show_progress, task_options

_REMARKS = {
    "unknown": "Not in the task, and left out",
    "other_tasks": "With no question of the task, and skipped",
    "missing": "Missing a reply, and ungraded",
    "failed": "The call had failed, so ungraded",
    "empty": "Empty, and so wrong (if the call had failed, delete the reply)",
}


@click.command()
@click.argument("task")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", required=True, metavar="NAME", help="Whose replies they are. It is never called.")
@click.option("--judge", metavar="MODEL", help="The judge, as the task's grader role.")
@click.option("--skip-missing", is_flag=True, help="Leave out the questions with no reply, and label the run partial.")
@click.option("--log-dir", default="logs", envvar="INSPECT_LOG_DIR", show_default=True, help="Where the log goes.")
@task_options
@as_json
def grade(
    task: str,
    files: tuple[Path, ...],
    model: str,
    judge: str | None,
    skip_missing: bool,
    log_dir: str,
    task_arguments: tuple[str, ...],
    task_config: str | None,
    max_connections: int | None,
    as_json: bool,
) -> None:
    """Grade replies that were made elsewhere into a log.

    FILES are tables of id or question and response, HLE predictions, OpenAI batch output, or lm-eval's samples or
    their folder. Exits 1 if a reply is unknown, missing or ungraded.
    """
    if not model.strip():
        raise click.UsageError("--model needs a name.")
    collect_rarely()
    with kept_until_exit():
        from ..report import report, some_ids
        from ..results.imported.grading import import_replies
        from ..results.replaying import Replay
        from ..runner.loading import load_task

    with contextlib.redirect_stdout(sys.stderr):  # Inspect prints its warnings
        replay = Replay(log_dir, show_progress, max_connections)
        result = import_replies(load_task(task, task_arguments, task_config), files, model, replay, judge, skip_missing)
    scores = report(result.log)
    (run,) = scores.to_dict()["runs"]
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(result) | {"run": run}, indent=2))
    else:
        click.echo(f"{scores.to_text(width())}\nLog: {result.log}")
    for name, remark in _REMARKS.items():
        if (ids := getattr(result, name)) and not (name == "missing" and skip_missing and not run["ungraded"]):
            warn(f"{remark}: {some_ids(ids)}")
    if no_verdict := sum(run["reasons"].get(reason, 0) for reason in ("grader_failed", "scoring_failed")):
        warn(f"Replies that got no verdict: {no_verdict:,}. Run: inspect-benchmarks regrade {result.log}")
    sys.exit(1 if result.unknown or run["ungraded"] else 0)
