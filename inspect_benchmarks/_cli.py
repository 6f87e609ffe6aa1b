"""The `inspect-benchmarks` command: options in, text and an exit code out.

Exit codes: 0 all is well, 1 the result is not clean or fails, 2 bad input, 3 undecided.
Each command's code is imported when it is run.
"""

import contextlib
import itertools
import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn, TypeVar

import click
from dotenv import find_dotenv, load_dotenv

from ._collector import collect_rarely, kept_until_exit

F = TypeVar("F", bound=Callable[..., Any])

_POSITIVE = click.IntRange(min=1)
_PASSING_ON = {"ignore_unknown_options": True}  # to `inspect eval`


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            _warn(f"Error: {error}")
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="inspect_benchmarks")
def main() -> None:
    """Run benchmarks on language models, and turn their logs into decisions. Each command has its own --help."""
    load_dotenv(find_dotenv(usecwd=True))  # as `inspect` does


def _command(name: str, summary: str, *examples: str, **settings: Any) -> Callable[[Callable[..., Any]], click.Command]:
    lines = "\n".join(f"inspect-benchmarks {example}" for example in examples)
    return main.command(
        name, short_help=summary, epilog=f"\b\nExample{'s' * (len(examples) > 1)}:\n{lines}", **settings
    )


def _call(command: str, *arguments: Any, **options: Any) -> Any:
    """Whatever Inspect prints meanwhile goes to standard error."""
    collect_rarely()
    with kept_until_exit():
        function = getattr(import_module(f"._commands.{command}", __package__), command)
    only_reads = kept_until_exit() if command in ("report", "compare") else contextlib.nullcontext()
    with only_reads, contextlib.redirect_stdout(sys.stderr):
        return function(*arguments, **options)


def _finish(result: Any, as_json: bool = False, text: str | None = None) -> NoReturn:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() or "COLUMNS" in os.environ else 200
    shown = json.dumps(result.to_dict(), indent=2) if as_json else text or result.to_text(width)
    if not (as_json or text):  # click drops the style where there is no terminal
        shown = re.sub(r"▸[\d.]+%", lambda score: click.style(score[0], bold=True), shown)
    click.echo(shown, nl=bool(shown) and not shown.endswith("\n"))
    for message in result.messages:
        _warn(message)
    sys.exit(result.exit_code)


def _one_format(**chosen: bool) -> None:
    if sum(chosen.values()) > 1:
        raise click.UsageError(f"Choose one of {', '.join(f'--{name}' for name in chosen)}.")


def _warn(message: str) -> None:
    from ._commands.tables import lines_text

    click.echo(lines_text(message.split("\n")), err=True)


def _names(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """A name that is printed may hold a `=` itself, within brackets."""
    found = {pair: re.fullmatch(r"((?:[^=(]|\([^)]*\))*)=(.*)", pair, re.DOTALL) for pair in pairs}
    if loose := [pair for pair, match in found.items() if not match]:
        raise click.BadParameter(f"it takes MODEL=NAME, not {loose[0]!r}.")
    return {match[1]: match[2] for match in found.values() if match}


def _options(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def add(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return add


_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_markdown = click.option("--markdown", is_flag=True, help="Print Markdown.")
_naming = click.option(
    "--name", "names", multiple=True, metavar="MODEL=NAME", callback=_names, help="What to call a model or a log."
)
_log_dir = click.option("--log-dir", default="logs", envvar="INSPECT_LOG_DIR", show_default=True, help="Where logs go.")
_endpoint = _options(
    click.option("--judge-base-url", metavar="URL", help="An OpenAI-compatible endpoint that serves the judge."),
    click.option("--judge-api-key-var", metavar="NAME", help="The environment variable that holds its key."),
)
_judged_task = _options(
    click.option("-T", "pairs", multiple=True, metavar="NAME=VALUE", help="A task argument."),
    click.option("--task-config", metavar="FILE", help="Task arguments, as YAML or JSON."),
    click.option("--max-connections", type=_POSITIVE, help="How many judge calls to make at once."),
)


def _task_args(pairs: tuple[str, ...], task_config: str | None) -> dict[str, Any]:
    from ._commands.loading import read_arguments

    return read_arguments(pairs, task_config)


@_command("list", "Show the tasks, or one task's arguments.", "list hle")
@click.argument("task", required=False)
@_json
def listing(task: str | None, as_json: bool) -> None:
    """Show the tasks or, given a TASK, the arguments that it takes with -T."""
    _finish(_call("listing", task), as_json)


_running = _options(
    click.argument("task"),
    click.argument("passed", nargs=-1, type=click.UNPROCESSED, metavar="[TASK]... [EVAL OPTIONS]"),
    click.option("--model", help="The models, as PROVIDER/NAME, separated by commas."),
    click.option("--model-spec", multiple=True, metavar="YAML", help="A variant: {model: M, name: N, temperature: 0}."),
    click.option("--budget", type=click.FloatRange(min=0, min_open=True), metavar="DOLLARS", help="Spend no more."),
    click.option("--workers", type=_POSITIVE, help="How many shards to run at once.  [default: 2; local model: 1]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster. The log folder must be shared."),
    click.option("--log-dir", metavar="FOLDER", help="Where logs go.  [default: logs]"),
    click.option("--name", help="The log's name. By default it follows from the settings."),
    click.option(
        "--log-realtime/--no-log-realtime",
        default=None,
        help="Keep Inspect's live view and crash buffer, which are slower. By default only tasks with tools do.",
    ),
    click.option("-T", "task_arguments", multiple=True, metavar="[TASK.]NAME=VALUE", help="A task argument."),
    click.option("--task-config", metavar="FILE", help="Task arguments, as YAML or JSON."),
    click.option("--limit", help="The first N questions, FIRST-LAST, or all."),
    click.option("--sample-id", help="Only the questions with these ids, separated by commas."),
    click.option("--sample-shuffle", type=int, metavar="SEED", help="Shuffle the questions first, with this seed."),
    click.option("--epochs", type=_POSITIVE, help="How many times to ask each question."),
    click.option("--max-connections", type=_POSITIVE, help="How many calls to make at once, over all shards."),
    click.option("--adaptive-connections", help="Inspect's bounds on those, over all shards."),
    click.option("--max-samples", type=_POSITIVE, help="How many questions to work on at once, over all shards."),
    click.option("--max-retries", type=int, help="How often to try a failed call again.  [default: 8]"),
    click.option("--timeout", type=int, metavar="SECONDS", help="The longest that a call may take, with its retries."),
    click.option("--attempt-timeout", type=int, metavar="SECONDS", help="The longest that one try may take."),
)


def _start(command: str, task: str, passed: tuple[str, ...], **options: Any) -> Any:
    """The words before the first option are tasks."""
    more = list(itertools.takewhile(lambda word: not word.startswith("-"), passed))
    return _call(command, task, *more, passed=passed[len(more) :], **options)


@_command(
    "run",
    "Run benchmarks on models, or resume or extend a run.",
    "run hle mmlu --model openai/gpt-6-astra --limit 50 --sample-shuffle 42 --budget 20",
    "run experiment.yaml",
    context_settings=_PASSING_ON,
)
@_running
@_json
def run(as_json: bool, **options: Any) -> None:
    """Run each TASK on each model, in parallel shards, into one log for each pair.

    TASK is a name from `inspect-benchmarks list`, your own Benchmark as FILE@TASK or PACKAGE/TASK, or an experiment
    file. Other options go to `inspect eval` as they are, such as --temperature, --max-tokens and --model-cost-config.

    Run it again to resume, or with more questions or epochs to ask only those. Exits 1 if the result is incomplete.
    """
    _finish(_start("run", **options), as_json)


@_command(
    "gate",
    "Decide whether a new model is worse than a baseline.",
    "gate mmlu --model openai-api/lab/new --baseline baseline.json --margin 1",
    context_settings=_PASSING_ON,
)
@click.option("--baseline", required=True, multiple=True, help="A log, an export, a folder of them, or a run's name.")
@click.option("--margin", required=True, type=float, metavar="POINTS", help="How much worse the candidate may be.")
@_running
@_json
@_markdown
def gate(as_json: bool, markdown: bool, **options: Any) -> None:
    """Ask a candidate the baseline's questions until it passes or fails.

    It passes if it is no worse than the baseline by more than the margin, on every TASK. The tasks and options are
    those of `run`, and --limit is the most questions to ask. Exits 0 for a pass, 1 for a fail and 3 if undecided.
    """
    _one_format(json=as_json, markdown=markdown)
    result = _start("gate", **options)
    _finish(result, as_json, result.to_markdown() if markdown else None)


@_command("export", "Write a result that can be shared, with no text.", "export logs --output baseline.json")
@click.argument("logs", nargs=-1, required=True)
@click.option("--output", "-o", metavar="FILE", help="The new .json file. With --hub, a .yaml file or a folder.")
@click.option(
    "--hub", is_flag=True, help="Write Hugging Face's evaluation results, to .eval_results/. Uploads nothing."
)
@_json
def export(logs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Write runs to a file that can be shared, with no question, answer, reply, path or address.

    `report`, `compare` and `gate` take it wherever they take a log.
    """
    _finish(_call("export", *logs, **options), as_json)


@_command("report", "Show scores as tables, LaTeX, JSON or a page.", "report logs --html report.html")
@click.argument("logs", nargs=-1, required=True)
@click.option("--by", metavar="KEY", help="Break down by a key of the samples' metadata, such as subject.")
@click.option("--verified", is_flag=True, help="Also score only the questions whose answers people have checked.")
@click.option("--verified-labels", metavar="PATH", help="The same, from a local copy of those checks.")
@click.option("--suspect-keys", is_flag=True, help="List the questions on which three models agree against the key.")
@_naming
@_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@_markdown
@click.option("--latex", is_flag=True, help="Print LaTeX, for a document that loads booktabs.")
@click.option(
    "--plain", is_flag=True, help="Print one table fit to publish: scores in the order given, and a short note."
)
@click.option("--html", metavar="FILE", help="Also write a self-contained page.")
@click.option("--include-text", is_flag=True, help="Put questions and answers in the page. Do not share HLE's.")
def report(
    logs: tuple[str, ...],
    verified: bool,
    verified_labels: str | None,
    as_json: bool,
    as_csv: bool,
    markdown: bool,
    latex: bool,
    html: str | None,
    include_text: bool,
    **options: Any,
) -> None:
    """Show the scores in log files or folders, with their intervals and failures."""
    from ._commands.html import write_page

    _one_format(json=as_json, csv=as_csv, markdown=markdown, latex=latex)
    if options["plain"] and (as_json or as_csv):
        raise click.UsageError("--plain goes with --latex, --markdown or the terminal.")
    if include_text and not html:
        raise click.UsageError("--include-text goes with --html.")
    result = _call("report", *logs, verified=verified_labels or verified, **options)
    if html:
        result.messages.append(write_page(html, result.to_html(include_text)))
    formats = {result.to_csv: as_csv, result.to_markdown: markdown, result.to_latex: latex}
    _finish(result, as_json, next((write() for write, chosen in formats.items() if chosen), None))


@_command(
    "compare", "Test whether runs really differ.", "compare logs/new.eval logs/old.eval --margin 1 --html diff.html"
)
@click.argument("logs", nargs=-1, required=True)
@click.option("--baseline", metavar="MODEL", help="Test every other run against this model or log only.")
@click.option("--force", is_flag=True, help="Compare runs that differ in data, version, judge, prompts or settings.")
@click.option("--track", metavar="NAME", help="Only this track, for a benchmark that has them.")
@click.option("--margin", type=float, metavar="POINTS", help="Pass the first run if it is no more than so much worse.")
@click.option("--html", metavar="FILE", help="Also write a page of the flipped questions. It holds their text.")
@_naming
@_json
@_markdown
def compare(logs: tuple[str, ...], as_json: bool, markdown: bool, html: str | None, **options: Any) -> None:
    """Test whether the runs in logs, exports or folders really differ, pairing them by question.

    With --margin it exits 0 for a pass, 1 for a fail and 3 if undecided.
    """
    from ._commands.html import write_page

    _one_format(json=as_json, markdown=markdown)
    result = _call("compare", *logs, **options)
    if html:
        result.messages.append(
            f"{write_page(html, result.to_html())}. It holds the benchmark's text, so do not publish it."
        )
    _finish(result, as_json, result.to_markdown() if markdown else None)


@_command(
    "regrade", "Grade stored answers again, or with another judge.", "regrade logs/run.eval --judge openai/gpt-6-luna"
)
@click.argument("log")
@click.option("--all", is_flag=True, help="Grade every answer, not only the ungraded ones.")
@click.option("--judge", metavar="MODEL", help="Grade with this judge. A new one grades every answer.")
@_endpoint
@click.option("--output", "-o", metavar="FILE", help="The new log. By default it goes beside the original.")
@_json
def regrade(log: str, as_json: bool, **options: Any) -> None:
    """Grade a log's answers again into a new log, generating nothing. Exits 1 if any gets no verdict."""
    _finish(_call("regrade", log, **options), as_json)


@_command(
    "review",
    "Check a judge against a person's labels.",
    "review logs/run.eval --sample 100 --output sheet.xlsx",
    "review logs/run.eval --labels sheet.xlsx",
)
@click.argument("log")
@click.option("--sample", type=int, metavar="N", help="Draw this many answers at random.  [default: 100]")
@click.option("--disputed", is_flag=True, help="Take the answers on which a panel or the reviewers differ instead.")
@click.option(
    "--labels", multiple=True, metavar="SHEET", help="Record this sheet in a new log. Give one for each reviewer."
)
@click.option("--output", "-o", metavar="FILE", help="The new sheet, .csv or .xlsx; with --labels, the new log.")
@click.option("--seed", default=0, help="Draw another sample. Give the same seed with --labels.")
@click.option("--reviewer", multiple=True, metavar="NAME", help="Whose each sheet is. By default your login name.")
@_json
def review(log: str, as_json: bool, **options: Any) -> None:
    """Draw answers for a person to label, then correct the score for the judge's errors."""
    _finish(_call("review", log, **options), as_json)


@_command(
    "check-judge",
    "Test judges on replies known to be right or wrong.",
    "check-judge hle --judge openai/gpt-6-luna --limit 20",
)
@click.argument("task")
@click.option("--judge", multiple=True, metavar="MODEL", help="A judge to test. By default the task's own.")
@_endpoint
@click.option("--limit", type=_POSITIVE, default=50, show_default=True, help="How many questions to use.")
@click.option("--seed", default=0, show_default=True, help="Draws the questions and the replies.")
@click.option(
    "--threshold", type=click.FloatRange(0, 1), default=0.05, show_default=True, help="The highest error rate to pass."
)
@click.option("--log-dir", help="Keep each judge's transcripts here, for `inspect view`.")
@_judged_task
@_json
def check_judge(task: str, pairs: tuple[str, ...], task_config: str | None, as_json: bool, **options: Any) -> None:
    """Test judges on replies to TASK that are known to be right or wrong. Exits 1 if one fails.

    It needs no model under test, and makes up to 10 judge calls for each question.
    """
    _finish(_call("check_judge", task, task_args=_task_args(pairs, task_config), **options), as_json)


@_command("grade", "Grade replies that were made elsewhere.", "grade mmlu replies.jsonl --model my-model")
@click.argument("task")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True))
@click.option("--model", required=True, metavar="NAME", help="Whose replies they are. It is never called.")
@click.option("--judge", metavar="MODEL", help="The judge, as the task's grader role.")
@click.option("--skip-missing", is_flag=True, help="Leave out the questions with no reply, and label the run partial.")
@_log_dir
@_judged_task
@_json
def grade(
    task: str, files: tuple[str, ...], pairs: tuple[str, ...], task_config: str | None, as_json: bool, **options: Any
) -> None:
    """Grade replies that were made elsewhere into a log.

    FILES are tables of id or question and response, HLE predictions, OpenAI batch output, or lm-eval's samples or
    their folder. Exits 1 if a reply is unknown, missing or ungraded.
    """
    _finish(_call("grade", task, *files, task_args=_task_args(pairs, task_config), **options), as_json)


@_command("audit", "Look for leaked answers in a run with tools.", "audit logs/run.eval --judge openai/gpt-6-luna")
@click.argument("log")
@click.option("--blocklist", metavar="LIST", help="Check against default, strict or a file, not the run's own list.")
@click.option("--judge", metavar="MODEL", help="Have a model look for copies of the benchmark behind correct answers.")
@_endpoint
@_json
def audit(log: str, as_json: bool, **options: Any) -> None:
    """List what a run searched for and what reached the model. Exits 1 if something leaked, or may have."""
    _finish(_call("audit", log, **options), as_json)
