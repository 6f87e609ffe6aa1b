"""`export` shares a run's figures and none of its text."""

import json
import shutil
from pathlib import Path

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import get_model
from inspect_ai.scorer import includes

from inspect_benchmarks import apex_shortlist, export, frontierscience, hle, mmlu, run
from inspect_benchmarks.report import compare, report, review

from ..money import a_dollar_a_thousand
from ..runs import JUDGE, MODEL, cli, evaluate, item, marking, questions, reported
from ..servers import fail

STORED = Path(__file__).parents[1] / "stored"
MARK = "zqxmark"
NOT_FIGURES = ("log", "logs", "command", "settings", "variant")


def figures(source, **options):
    runs = report(source, **options).to_dict()["runs"]
    return [{key: value for key, value in own.items() if key not in NOT_FIGURES} for own in runs]


def test_a_marker_in_every_text_of_a_log_is_in_no_export(lab):
    data = questions(6, f"{MARK}/{MARK}.jsonl", question=lambda n: f"{MARK} Item {n}?", answer=MARK, rationale=MARK)
    lab.models["model"] = lambda chat: f"{MARK}\nAnswer: {MARK}{item(chat)}" if item(chat) else fail(400, MARK)
    lab.models["judge"] = lambda chat: marking(item(chat) % 2, MARK).replace("I compared", MARK)
    task = hle(Path(data).absolute(), judge_model="judge", judge_base_url=f"{lab.url}/{MARK}/v1", system_prompt=MARK)
    model = get_model(MODEL, base_url=f"{lab.url}/{MARK}/v1", default_headers={"x-version": MARK})
    options = {"system_message": MARK, "stop_seqs": [MARK], "extra_body": {"user": MARK}, "tags": [MARK], "epochs": 2}
    log = evaluate(task, model, log_dir=MARK, metadata={MARK: MARK, "note": MARK}, **options)
    Path("labels.csv").write_text(f"id,epoch,correct,note\nq2,1,yes,{MARK}\n")
    log = read_eval_log(review(log, labels="labels.csv", reviewer=MARK).log)
    log.eval.task_file = log.eval.task_display_name = log.eval.dataset.location = log.eval.run_id = MARK
    for sample in log.samples:
        sample.metadata[MARK], sample.store[MARK], sample.files = MARK, MARK, [MARK]
    write_eval_log(log, "marked.eval")
    assert cli("export", "marked.eval", "--output", "result.json").exit_code == 0
    text = Path("result.json").read_text()
    assert [line for line in text.splitlines() if MARK in line or "127.0.0.1" in line or str(Path.cwd()) in line] == []
    assert figures("result.json") == figures("marked.eval") and json.loads(text)["version"] == 1
    assert compare("result.json", "marked.eval").to_dict()["unlike"] == []
    assert len(report("result.json", "marked.eval").runs) == 1


@pytest.mark.parametrize(
    "name", ["hf//home/secret/ckpt", "hf/./secret/ckpt", "openai-api/llama//secret/ckpt", "hf/~/secret/ckpt"]
)
def test_a_models_path_is_left_out(lab, name):
    lab.models["model"] = "A"
    log = evaluate(mmlu("sample"), limit=1)
    log.eval.model = name
    write_eval_log(log, "local.eval")
    export("local.eval", output="result.json")
    assert "secret" not in Path("result.json").read_text() and reported("result.json")["model"].endswith("/ckpt")


def test_a_report_gives_the_same_figures_from_an_export(lab):
    a_dollar_a_thousand(MODEL, JUDGE)
    replies = iter(["1", "2.0", "2", "0"] * 20)
    lab.models["model"] = lambda chat: f"Answer: A \\boxed{{{next(replies)}}}"
    lab.models["judge"] = lambda chat: "VERDICT: " + ("8" if "# Rubric" in chat.prompt else "CORRECT")
    evaluate(apex_shortlist(questions(3)), max_samples=1)
    evaluate(mmlu("sample"), limit=6, sample_shuffle=3, temperature=0.5, reasoning_effort="low")
    evaluate(frontierscience("sample", judge_model=JUDGE))
    evaluate(Task([Sample("?", target="A")], scorer=includes(), name="other"))
    export("logs", output="shared/all.json")
    assert figures("shared", by="subject") == figures("logs", by="subject")
    assert "reasoning_effort=low" in report("shared").to_text() and report("shared").to_html()
    assert report("shared").samples_df(include_text=True)["reply"].isna().all()


@pytest.mark.parametrize("folder", ["format-1/history", "format-2/history", "format-2/unfinished_run"])
def test_stored_logs_export_whole(folder):
    shutil.copytree(STORED / folder, "logs")
    export("logs", output="result.json")
    for own, theirs in zip(figures("result.json"), figures("logs"), strict=True):
        assert (own["headline"], own["cost"], own["labels"]) == (theirs["headline"], theirs["cost"], theirs["labels"])


@pytest.mark.slow
def test_a_pilots_export_does_not_hide_the_run_that_it_grew_into(lab):
    lab.models["model"] = "A"
    options = {"model": MODEL, "task_args": {"dataset_name": "sample"}, "workers": 1}
    run("mmlu", limit=4, **options)
    shutil.copytree("logs", "pilot")
    export("logs", output="pilot.json")
    run("mmlu", **options)
    export("logs", output="whole.json")
    for sources in (["pilot.json", "whole.json"], ["whole.json", "pilot.json"], ["pilot", "whole.json"]):
        assert [own["questions"] for own in report(*sources).to_dict()["runs"]] == [12]
    assert figures(["pilot.json", "logs"]) == figures("logs")


def test_the_stored_export_opens():
    assert reported(STORED / "export-1.json")["headline"]["accuracy"] == pytest.approx(1 / 3)


def test_an_export_overwrites_nothing_and_other_commands_say_what_it_is(lab):
    lab.models["model"] = "A"
    log = evaluate(mmlu("sample"), limit=1).location
    assert [cli("export", log, "-o", "result.json").exit_code for _ in range(2)] == [0, 2]
    assert "an export, which holds no answers" in cli("regrade", "result.json").stderr
    saved = json.loads(Path("result.json").read_text())
    Path("windows.json").write_bytes(
        json.dumps(saved, indent=4, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert figures("windows.json") == figures(log)
    Path("newer.json").write_text(json.dumps(saved | {"version": 2}))
    Path("cut.json").write_text(json.dumps(saved)[:300])
    assert "upgrade" in cli("report", "newer.json").stderr and "damaged" in cli("report", "cut.json").stderr
