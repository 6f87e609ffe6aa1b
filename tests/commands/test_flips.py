"""Where runs differ: the page of flipped questions, the data frames and the suspect keys."""

import pytest

from inspect_benchmarks import apex_shortlist, export, hle, mmlu
from inspect_benchmarks.report import compare, report

from ..browser import opened
from ..money import a_dollar_a_thousand
from ..runs import JUDGE, MODEL, cli, cli_json, evaluate, fair_judge, item, questions

OTHER = "openai-api/lab/other"
MARKUP = "<img src=x onerror=\"document.title='run'\"></div><b>bold</b> {{ 1 + 1 }}"


@pytest.fixture
def logs(lab):
    a_dollar_a_thousand(MODEL, OTHER, JUDGE)
    lab.models["model"] = lambda chat: f"{MARKUP} {'w' * 400}\nAnswer: {item(chat) if item(chat) < 2 else -1}"
    lab.models |= {"other": lambda chat: f"Answer: {item(chat) or -5}", "judge": fair_judge}
    data = questions(
        4, question=lambda n: f"Item {n}? " + "long " * 300 + "END", category=lambda n: ["Even", "Odd"][n % 2]
    )
    return [evaluate(hle(data, judge_model=JUDGE), model).location for model in (MODEL, OTHER)]


@pytest.mark.slow
@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_shows_each_flip_with_markup_as_text(logs, width):
    result = cli("compare", *logs, "--html", "diff.html")
    assert result.exit_code == 0 and "benchmark's text" in result.stderr
    with opened("diff.html", width) as page:
        assert page.locator("summary").all_inner_texts() == ["Odd A lost 1 and won 0", "Even A lost 1 and won 1"]
        text = page.locator(".flip").first.text_content()
        assert all(part in text for part in ("END", "Key: 3", MARKUP, "I compared them."))
        assert (page.title(), page.locator("img").count()) == ("Benchmark differences", 0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_an_export_on_one_side_leaves_the_others_text(logs):
    export(logs[1], output="base.json")
    page = compare(logs[0], "base.json").to_html()
    assert page.count("An export holds no text") == page.count("END") == 3


def test_the_frames_hold_text_only_when_asked(logs, lab):
    pair = compare(*logs)
    assert pair.pairs_df()[["wins", "losses"]].values.tolist() == [[1, 2]] and "reply_a" not in pair.samples_df()
    frame = pair.samples_df(include_text=True).set_index("id")
    assert (
        frame["difference"].to_dict() == {"q0": 1, "q1": 0, "q2": -1, "q3": -1}
        and frame["reply_b"]["q3"] == "Answer: 3"
    )
    lab.models["model"] = "Answer: A"
    log = evaluate(mmlu("sample"), limit=1)
    (row,) = report(log).samples_df(include_text=True).to_dict("records")
    assert (row["reply"], row["options"], row["tokens"], row["cost"]) == (
        "Answer: A",
        log.samples[0].choices,
        15,
        0.005,
    )


def test_suspect_keys_are_where_three_models_agree_and_change_no_score(lab):
    answers = {
        "a": ["9", "0.5", "7", "3"],
        "b": ["9", r"\frac12", "8", "3"],
        "c": ["9", "1/2", "7", "3"],
        "d": ["9", "1", "2", "3"],
    }
    for name, own in answers.items():
        lab.models[name] = lambda chat, own=own: rf"\boxed{{{own[item(chat)]}}}"
        if name == "c":
            assert "3 or more models" in cli("report", "logs", "--suspect-keys").stderr
        for temperature in (0, 1) if name == "a" else (0,):
            evaluate(apex_shortlist(questions(4)), f"openai-api/lab/{name}", epochs=2, temperature=temperature)
    found = cli_json("report", "logs", "--suspect-keys")
    assert [(own["id"], own["key"], len(own["models"])) for own in found["suspect_keys"]] == [
        ("q0", "0", 4),
        ("q1", "1", 3),
    ]
    assert (
        found["runs"] == cli_json("report", "logs")["runs"]
        and "4 of 4" in cli("report", "logs", "--suspect-keys").stdout
    )
