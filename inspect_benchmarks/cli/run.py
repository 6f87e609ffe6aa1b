"""`inspect-benchmarks run`."""

import contextlib
import sys
from typing import Any

import click

from .._collector import collect_rarely, kept_until_exit
from .output import warn, width

_POSITIVE = click.IntRange(min=1)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("task")
@click.argument("passed", nargs=-1, type=click.UNPROCESSED, metavar="[TASK]... [EVAL OPTIONS]")
@click.option("--model", required=True, envvar="INSPECT_EVAL_MODEL", help="The models, separated by commas.")
@click.option("--budget", type=click.FloatRange(min=0, min_open=True), metavar="DOLLARS", help="Spend no more.")
@click.option("--workers", type=_POSITIVE, default=2, show_default=True, help="How many shards to run at once.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster. The log folder must be shared.")
@click.option("--log-dir", default="logs", envvar="INSPECT_LOG_DIR", show_default=True, help="Where the log goes.")
@click.option("--name", help="The log's name. By default it follows from the settings.")
@click.option(
    "--log-realtime/--no-log-realtime",
    default=None,
    help="Keep Inspect's crash buffer, which is slower. By default it is on unless the answers are free.",
)
@click.option("-T", "task_arguments", multiple=True, metavar="[TASK.]NAME=VALUE", help="A task argument.")
@click.option("--task-config", metavar="FILE", help="Task arguments, as YAML or JSON.")
@click.option("--limit", help="The first N questions, or FIRST-LAST.")
@click.option("--sample-id", help="These ids, separated by commas.")
@click.option("--sample-shuffle", type=int, metavar="SEED", help="Shuffle first. The shards need the seed to agree.")
@click.option("--epochs", type=_POSITIVE)
@click.option("--max-connections", type=_POSITIVE, help="For all shards together.")
@click.option("--adaptive-connections", help="For all shards together.")
@click.option("--max-samples", type=_POSITIVE, help="For all shards together.")
@click.option("--max-retries", type=int)
@click.option("--timeout", type=int)
@click.option("--attempt-timeout", type=int)
def run(scheduler: str | None, **options: Any) -> None:
    """Run each TASK on each model, in parallel shards, into one log for each pair. Run it again to resume.

    TASK is one of ours, or any Benchmark as FILE@TASK or PACKAGE/TASK. Other options go to `inspect eval` as they are.
    Exits 1 if the result is incomplete.
    """
    collect_rarely()
    with kept_until_exit():
        from ..report import report
        from ..runner.execution import execute, executor_for
        from ..runner.pairs import make_plans
        from ..runner.plan import Request
        from ..runner.spending import statement

    plans = make_plans(Request(**options))
    with executor_for(scheduler, options["workers"]) as executor:
        logs, problems, budget = execute(plans, executor, options["budget"])
    all_priced = True
    with contextlib.suppress(ValueError):  # no sample has finished
        scores = report(logs)
        click.echo(scores.to_text(width()))
        all_priced = all(run["cost"] is not None for run in scores.to_dict()["runs"])
    for log in logs:
        click.echo(f"Log: {log}")
    warn(statement(plans, budget, all_priced))
    for problem in problems:
        warn(problem)
    sys.exit(1 if problems else 0)
