"""`export`: write runs to a file that can be shared, and that other commands take in place of a log."""

import os

from ... import _outputs
from ..._record.exports import export_text
from ..._record.folding import find_runs
from ..._record.logs import LogSource
from ..json_types import ExportJson
from ..result import Result
from .redaction import redacted


class Export(Result[ExportJson]):
    """Made by `export()`."""

    def to_text(self, width: int = 200) -> str:
        runs, attempts = self._json["runs"], self._json["attempts"]
        return f"Wrote {self._json['output']}: {runs:,} run{'s' * (runs != 1)} of {attempts:,} attempts."


def export(*logs: LogSource, output: str | os.PathLike[str]) -> Export:
    """Write ids, verdicts, token counts, hashes and settings, and no question, answer, reply, path or address.

    Args:
        logs: Logs, or folders of them.
        output: A new file that ends in .json.
    """
    if not (output := os.fspath(output)).endswith(".json") or _outputs.exists(output):
        raise ValueError(f"The output {output} must be a new file that ends in .json.")
    runs, skipped = find_runs(logs)
    if not runs:
        raise ValueError("\n".join(["There is no run to export.", *skipped]))
    _outputs.write(output, export_text(list(map(redacted, runs))).encode())
    result: ExportJson = {"output": output, "runs": len(runs), "attempts": sum(len(run.attempts) for run in runs)}
    return Export(result, messages=[f"Skipped {line}" for line in skipped])
