"""The page's tests, curves and charts."""

import contextlib
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

from inspect_benchmarks import apex_shortlist
from inspect_benchmarks.report import report

from ..programs import program
from ..runs import evaluate, questions
from ..variations import original, variation

pytestmark = pytest.mark.slow


def page(folder="logs", **options):
    return BeautifulSoup(report(folder, **options).to_html(), "html.parser")


def rows(table):
    return [[" ".join(cell.text.split()) for cell in row.select("td")] for row in table.select("tr") if row.td]


def curves(html):
    return {
        heading.text: [row[0] for row in rows(table)]
        for heading, table in zip(html.select("h4"), html.select(".steps"), strict=True)
    }


def test_the_page_marks_the_differences_that_survive_the_correction(lab):
    log = original(lab)
    for name, count in (("a", 20), ("b", 14), ("c", 8)):  # alone, 6 wins to none would be beyond chance
        variation(log, f"x/{name}", range(count))
    assert rows(page().select_one(".matrix")) == [
        ["1x/a", "", "+25.0", "▲50.0"],
        ["2x/b", "-25.0", "", "+25.0"],
        ["3x/c", "▼50.0", "-25.0", ""],
    ]
    variation(log, "x/d", range(24), fewshot=5)
    assert "x/d" not in page().select_one(".matrix").text and len(page().select(".matrix")) == 1


def test_runs_that_compare_refuses_are_not_tested_even_on_one_board(lab):
    log = original(lab, 4)
    for model, ending in (("x/a", "1"), ("x/b", "2")):  # a title shows only the start of a long setting
        variation(log, model, range(2), cot="x" * 90 + ending)
    text = page().text
    assert "Not tested: x/a and x/b were not run alike" in text and "evidence" not in text


def test_each_step_is_tested_against_the_one_before(lab):
    log = original(lab)
    for step, count in ((1000, 15), (0, 2), ("2e3", 3), (200, 14)):
        variation(log, "x/run", range(count), step)
    variation(log, "x/other", range(4), "late")
    html = page()
    assert [(row[0], row[3][:5], row[2][:7]) for row in rows(html.select_one(".steps"))] == [
        ("0", "", ""),
        ("200", "+50.0", "higher"),
        ("1,000", "+4.2 ", "unclear"),
        ("2,000", "-50.0", "lower"),
    ]
    assert ["unsure" in line["class"] for line in html.select("line.curve")] == [False, True, False]
    assert len(html.select_one(".band")["points"].split()) == 8 and "x/other minus x/run (step 2000)" in html.text


def test_which_checkpoints_make_one_curve(lab):
    log = original(lab, 2)
    cases = [
        ("x/llama-3 2 x/llama-3 3 x/b 2 x/b 3", {"x/llama-3": ["2", "3"], "x/b": ["2", "3"]}),
        ("x/a-05 5 x/a-10 10 x/b-5 5 x/b-10 10", {"x/a-05 to x/a-10": ["5", "10"], "x/b-5 to x/b-10": ["5", "10"]}),
        ("x/early 1 x/final 9", {}),
        ("x/a 1 x/a 1 x/a 2", {"x/a": ["1", "2"]}),
        ("x/one 1 x/two 1 x/three 2", {}),
    ]
    for number, (runs, expected) in enumerate(cases):
        for model, step in zip(runs.split()[::2], runs.split()[1::2], strict=True):
            variation(log, model, [0], int(step), folder=str(number))
        assert curves(page(str(number))) == expected
    assert "On no curve" in page("4").text
    assert curves(page("4", names={"one": "Mine", "three": "Mine"})) == {"Mine": ["1", "2"]}


def test_an_unknown_cost_is_not_drawn_as_none(lab):
    log = original(lab, 4)
    variation(log, "x/dear", range(3), cost=0.4)
    variation(log, "x/free", range(2), cost=0)
    assert [chart["aria-label"] for chart in page().select(".chart > svg")] == ["Accuracy against cost"]
    variation(log, "x/unpriced", range(1))
    cost, tokens = page().select(".beside")
    assert rows(cost) == [["1x/dear", "$100.00"], ["2x/free", "$0.00"], ["3x/unpriced", "unknown"]]
    assert [dot["cx"] for dot in cost.select(".dot")] == ["0.0%", "100.0%"] and len(tokens.select(".dot")) == 3


@contextlib.contextmanager
def browser_at(html, **options):
    Path("page.html").write_text(html)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser", "google-chrome"))
        tab = browser.new_page(**options)
        tab.goto(Path("page.html").absolute().as_uri())
        yield tab
        browser.close()


def test_twelve_models_fit_a_phone_in_the_dark(lab):
    log = original(lab, 12)
    for n in range(12):
        variation(log, f"x/{'long' * 12}{n if n > 3 else ''}", range(n), n if n <= 3 else None, cost=3**n)
    evaluate(apex_shortlist(questions(1)), epochs=1)
    with browser_at(report("logs").to_html(), viewport={"width": 360, "height": 700}, color_scheme="dark") as tab:
        tab.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        colours = tab.locator("section").first.evaluate("s => (c => [c.color, c.backgroundColor])(getComputedStyle(s))")
        ink, paper = (int(colour[4:].partition(",")[0]) for colour in colours)
        assert ink > 200 and paper < 50
        chart = tab.get_by_role("img", name="Accuracy against step")
        dots = [dot.bounding_box() for dot in chart.locator(".dot").all()]
        assert len(dots) == 4 and dots[0]["x"] < dots[3]["x"] < 360 and dots[0]["y"] > dots[3]["y"]
