"""`export`: write runs to a file that can be shared, and that other commands take in place of a log."""

import os

from ... import _outputs
from ..._record.exports import export_text
from ..._record.finding import runs_in
from ..._record.logs import LogSources, sources_in
from ..._record.run import Run
from ..json_types import ExportJson
from ..result import Result
from ..tables import counted
from .redaction import redacted


class Export(Result[ExportJson]):
    """Made by `export()`."""

    def to_text(self, width: int = 200) -> str:
        runs, attempts = self._json["runs"], self._json["attempts"]
        return f"Wrote {', '.join(self._json['files'])}: {counted(runs, 'run')} of {attempts:,} attempts."


def export(*logs: LogSources, output: str | os.PathLike[str] | None = None, hub: bool = False) -> Export:
    """Write ids, verdicts, token counts, hashes and settings, and no question, answer, reply, path or address.

    Args:
        logs: Logs, or folders of them.
        output: A new file that ends in .json. With `hub`, one that ends in .yaml, or a folder.
        hub: Write one model's scores as Hugging Face's evaluation results, by default in `.eval_results`.
    """
    output = os.fspath(output or (".eval_results" if hub else ""))
    if not (hub or output.endswith(".json")):
        raise ValueError("--output must name a new file that ends in .json.")
    runs, skipped = runs_in(sources_in(*logs), "There is no run to export.")
    files = _for_the_hub(runs, output) if hub else {output: export_text(list(map(redacted, runs)))}
    if taken := next(filter(_outputs.exists, files), None):
        raise ValueError(f"{taken} is there already. Remove it, or choose another --output.")
    for file, text in files.items():
        _outputs.write(file, text.encode())
    attempts = sum(len(run.attempts) for run in runs)
    result: ExportJson = {"output": output, "files": list(files), "runs": len(runs), "attempts": attempts}
    return Export(result, messages=[f"Skipped {line}" for line in skipped])


def _for_the_hub(runs: list[Run], output: str) -> dict[str, str]:
    from .hub import hub_yaml

    if len(names := {(run.model, run.name, run.step) for run in runs}) > 1:
        raise ValueError(f"--hub writes one model's results, and these are of {len(names)}. Name that model's logs.")
    if output.endswith((".yaml", ".yml")):
        return {output: hub_yaml(runs)}
    by_task = {run.benchmark: [other for other in runs if other.benchmark == run.benchmark] for run in runs}
    return {f"{output.rstrip('/')}/{task}.yaml": hub_yaml(own) for task, own in by_task.items()}
