"""`inspect-benchmarks report`."""

import click

from .._collector import collector_paused, kept_until_exit
from .output import as_json, names, show, warn, width

_OWN_PAGE = b"<title>Benchmark report</title>"  # such a page holds nothing that the logs do not, so it may be replaced


@click.command()
@click.argument("logs", nargs=-1, required=True)
@click.option("--by", metavar="KEY", help="Break down by a key of the samples' metadata, such as subject.")
@click.option("--verified", is_flag=True, help="Also score only the questions whose answers people have checked.")
@click.option("--verified-labels", metavar="PATH", help="The same, from a local copy of those checks.")
@names
@as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--latex", is_flag=True, help="Print LaTeX, for a document that loads booktabs.")
@click.option("--html", metavar="FILE", help="Also write a self-contained page.")
@click.option("--include-text", is_flag=True, help="Put questions and answers in the page. Do not share HLE's.")
def report(
    logs: tuple[str, ...],
    by: str | None,
    verified: bool,
    verified_labels: str | None,
    names: dict[str, str],
    as_json: bool,
    as_csv: bool,
    markdown: bool,
    latex: bool,
    html: str | None,
    include_text: bool,
) -> None:
    """Show the scores in log files or folders, with their intervals and failures."""
    if as_json + as_csv + markdown + latex > 1:
        raise click.UsageError("Choose one of --json, --csv, --markdown and --latex.")
    if include_text and not html:
        raise click.UsageError("--include-text goes with --html.")
    with kept_until_exit():
        from .. import _outputs
        from ..report import report

    if html and html.endswith((".eval", ".json")):
        raise click.UsageError(f"--html names the page to write, and {html} looks like a log.")
    if html and _outputs.exists(html) and _OWN_PAGE not in _outputs.read(html, 1000):
        raise ValueError(f"{html} is there already, and is no page of this command's. Choose another name.")
    with collector_paused():
        result = report(*logs, by=by, verified=verified_labels or verified, names=names)
        page = result.to_html(include_text) if html else ""
    for line in result.skipped:
        warn(f"Skipped {line}")
    if as_json:
        show(result, as_json)
    elif as_csv or markdown or latex:
        click.echo(result.to_csv() if as_csv else result.to_markdown() if markdown else result.to_latex(), nl=False)
    else:
        click.echo(result.to_text(width()), nl=False)
    if html:
        _outputs.write(html, page.encode())
        warn(f"Wrote {html}")
