"""Logs written in each released format must keep opening. Add to stored/, and never rewrite what is there."""

from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from ..runs import cli_json, metrics

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format-*/*.eval"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_log_reports_its_own_figures_and_can_be_regraded(path):
    logged = metrics(read_eval_log(path))
    (run,) = cli_json("report", path)["runs"]
    assert (run["task"], run["accuracy"], run["no_answer"]) == (path.stem, logged["accuracy"], logged["no_answer"])
    regraded = cli_json("regrade", path, "--all", "--output", "new.eval")
    assert (regraded["compared"], regraded["changed"]) == (run["attempts"], [])


def test_a_stored_log_can_be_audited():
    audit = cli_json("audit", Path(__file__).parents[1] / "stored/format-1/hle.eval")
    assert (audit["totals"]["searches"], audit["totals"]["blocked"], audit["flagged"]) == (2, 2, [])
