"""A query that quotes the question is refused, and a result that repeats it is withheld."""

import json
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from inspect_ai.tool import ToolError

from inspect_benchmarks.tools._quoting import copied_span, quoted_span

from ..runs import cli, cli_json, questions
from ..servers import Response, call
from ..web import page
from .searching import FINE, QUESTION, SECRET, fetch, outputs, run

OPTIONS = "\n\nAnswer Choices:\nA. The otter\nB. The mink"
LONG = (
    "A keeper weighs the otter's dinner on Monday and doubles the ration on each of the following days. "
    "After how many days does the ration first outweigh the keeper? Round your answer to the nearest whole number."
)
VERSE = "the river runs beneath the willow and the heron waits among the reeds until the evening"
POEM = f'Which poet wrote "{VERSE}" in exile?'
MATHS = r"Let $\mathbb{Z}_7$ act freely on a closed orientable surface of genus $g^2$ and count the orbits of points."
CHINESE = "一位饲养员每天把水獭的口粮加倍，请问多少天之后口粮的重量会第一次超过饲养员本人的体重？"


@pytest.mark.parametrize(
    ("question", "query", "refused"),
    [
        (LONG, "DOUBLES-the-ration, on each of the following", True),
        (LONG, "doubles_the_ration_on_each_of_the_following", True),
        (LONG, "doubles the ra\u200btion on each of the following", True),
        (LONG, "doubles the ration on each of the", False),
        ("Which otter holds hands?" + OPTIONS, '"which otter holds hands" answer', True),
        ("Which otter holds hands?", "otter holds hands", False),
        ("Define otter.", "define otter", False),
        (
            "Who made https://a.test/the/big/book/of/river/otters ?",
            "https://a.test/the/big/book/of/river/otters",
            False,
        ),
        (CHINESE, CHINESE[3:25], True),
        (CHINESE, "每天把水獭的口粮加倍", False),
        ("", "otters", False),
    ],
)
def test_which_queries_quote_the_question(question, query, refused):
    assert bool(quoted_span(query, question)) == refused


@pytest.mark.parametrize(
    ("question", "text"),
    [
        (LONG, f"... {LONG[9:100].upper()} ..."),
        (LONG, LONG[:100].replace("'", "&#8217;").replace(" ", "\n")),
        (LONG, json.dumps(LONG[:100].replace("'", "’").replace(" and ", "\nand "))),
        (LONG, LONG[:100].replace("Monday", "<b>Monday</b>")),
        (LONG, LONG[:100].replace("Monday", "[Monday](https://a.test/Monday_(day))")),
        (LONG, "https://a.test/" + LONG[:100].replace(" ", "-")),
        (
            "Which enzyme digests clam shells in newborn otters?" + OPTIONS,
            "Which enzyme digests clam shells in newborn otters",
        ),
        (POEM, POEM),
        (MATHS, "Let ℤ 7 act freely on a closed orientable surface of genus g 2 and count the orbits"),
        (f"If $f''(x) = 0$: {LONG} Use $g'(x)$.", LONG[:100]),
        (CHINESE, CHINESE[5:35]),
    ],
)
def test_a_copy_is_found_however_it_is_written(question, text):
    assert copied_span(f"{text} Answer: 9", question)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What is the capital of France?", "What is the capital of France? Paris."),
        ("What is the boiling point of water at sea level?", "What is the boiling point of water at sea level?"),
        ("Which of the following statements is true?" + OPTIONS, "Which of the following statements is true?"),
        (LONG, "Find the area. Round your answer to the nearest whole number."),
        (
            "Let G be a finite group and let H be a subgroup of G. Is H normal?",
            "Let G be a finite group and let H be a subgroup of G.",
        ),
        (POEM, f"She wrote: {VERSE}."),
        (POEM.replace('"', "'"), VERSE),
        (f"Which gene holds {'GATTACA' * 20} in otters?", "GATTACA" * 20),
        (CHINESE, "每天把水獭的口粮加倍"),
    ],
)
def test_short_questions_common_phrases_and_quoted_sources_are_no_copies(question, text):
    assert copied_span(text, question) is None


async def notes(topic: str):
    """Read the notes.

    Args:
        topic: What to read about.
    """
    if topic == "error":
        raise ToolError(f"{QUESTION} {SECRET}")
    return f"{QUESTION} {SECRET}" if topic == "quiz" else "Otters swim."


@pytest.fixture
def hunt(lab, search, web):
    """The model asks each tool for the question, and each has a copy on a site that no list names."""
    copy = f"{QUESTION.removeprefix('Item 0? ')} {SECRET}"
    results = [{"title": "Quiz", "link": "http://a.test/", "snippet": copy}, {"title": "Otters", "link": FINE}]
    search.respond = lambda request: Response({"organic": results})
    web.pages["a.test/"] = page("Padding. " * 3000 + copy)
    steps = [call("web_search", query=query) for query in (QUESTION, "otters")]
    steps += [fetch(f"http://b.test/search?q={quote_plus(QUESTION)}"), fetch("http://a.test/")]
    steps += [call("notes", topic=topic) for topic in (QUESTION, "quiz", "error", "otters")]
    settings = {"tools": ["web_search", "web_fetch", notes], "fetch_scope": "any", "max_response_chars": 50_000}
    return lambda blocklist: run(
        lab, *steps, data=questions(1, question=QUESTION), search_blocklist=blocklist, **settings
    )


@pytest.mark.slow
@pytest.mark.parametrize("blocklist", ["default", "strict", "own.txt"])
def test_no_tool_takes_the_question_or_returns_a_copy_under_any_list(lab, search, web, hunt, blocklist):
    Path("own.txt").write_text("other.test")
    log = hunt(blocklist)
    assert SECRET not in "".join(outputs(lab)) and (len(search.requests), len(web.requests)) == (1, 1)
    assert (outputs(lab)[1], outputs(lab)[-1]) == (f"Otters\nURL: {FINE}", "Otters swim.")
    (sample,) = cli_json("audit", log.location)["samples"]
    rules = sorted(item["rule"] for item in sample["refused"] + sample["blocked"])
    assert (rules, sample["leaks"]) == (["quotes the question"] * 3 + ["repeats the question"] * 4, [])


@pytest.mark.slow
def test_the_audit_finds_both_in_a_run_without_the_gate(hunt):
    log = hunt(False)
    leaks = cli_json("audit", log.location)["samples"][0]["leaks"]
    assert {(leak["tool"], leak["rule"]) for leak in leaks} == {
        *((tool, "quotes the question") for tool in ("web_search", "notes")),
        *((tool, "repeats the question") for tool in ("web_search", "web_fetch", "notes")),
    }
    assert cli("audit", log.location).exit_code == 1


@pytest.mark.slow
def test_a_clean_audit_says_what_it_checked_and_what_it_did_not(lab, bubblewrap):
    printing = call("python", code=f"print({QUESTION!r})")
    log = run(lab, printing, data=questions(1, question=QUESTION), tools="python")
    result = cli("audit", log.location)
    said = " ".join(result.output.split())
    assert QUESTION in outputs(lab)[0] and result.exit_code == 0 and said.endswith("These checks found no leak.")
    for words in ("blocklist default", "canary", "quote the question", "repeat a long span", "Not checked: a copy in"):
        assert words in said
    assert all(check in said for check in cli_json("audit", log.location)["checked"])
