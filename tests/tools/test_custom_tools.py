"""A user's own tools and agents, behind the task's gate."""

import json
import runpy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import inspect_ai
import pytest
from inspect_ai.agent import handoff, react
from inspect_ai.tool import (
    ContentDocument,
    ContentImage,
    ContentText,
    ToolDef,
    ToolError,
    ToolParam,
    ToolParams,
    UrlCitation,
    tool,
    web_search,
)
from inspect_ai.util import OutputLimitExceededError

from inspect_benchmarks import hle
from inspect_benchmarks.tools import task_tools

from ..runs import cli, cli_json, evaluate, metrics, questions, reported
from ..servers import Response, call, fail
from ..web import page
from .searching import FINE, LEAKY, PLANTED, SECRET, fetch, outputs, run, script

pytestmark = pytest.mark.slow

CANARY = f"{SECRET} hle:3r2s:26b5c67b-0"
LEAKS = {
    "text": f"{SECRET} ({LEAKY})",
    "bare host": f"{SECRET}, from a.test/x,huggingface.co.",
    "arXiv number": f"{SECRET} arXiv:2501.14249v2",
    "name": f"Humanity's Last Exam: {SECRET}",
    "escaped name": json.dumps({"set": "Humanity’s Last Exam", "answer": SECRET}),
    "escaped link": json.dumps({"answer": f"{SECRET}\nscale.com/key"}).replace("/", "\\/"),
    "past the cut": SECRET + " x" * 20_000 + f" {LEAKY}",
    "dictionary": {LEAKY: SECRET},
    "list": [SECRET, LEAKY],
    "content": ContentText(text=CANARY),
    "contents": [ContentText(text=SECRET), ContentText(text=LEAKY)],
    "citation": [ContentText(text=SECRET, citations=[UrlCitation(url=LEAKY)])],
    "image": [ContentText(text=SECRET), ContentImage(image=f"{LEAKY}/a.png")],
    "document": [ContentText(text=SECRET), ContentDocument(document="data:text/plain;base64,aGk=")],
    "error": ToolError(CANARY),
    "file error": FileNotFoundError(2, "Not there", CANARY),
    "partial output": OutputLimitExceededError("1 KiB", CANARY),
    "error group": ExceptionGroup("tasks", [ToolError(CANARY)]),
}
HARMLESS = {"page": f"Otters swim: {FINE}", "number": 4.5, "parts": [ContentText(text="x" * 30_000)]}


@tool
def lookup(shelf: str = "main"):
    async def execute(key: str):
        """Look something up.

        Args:
            key: What to look up.
        """
        found = (LEAKS | HARMLESS).get(key, ToolError(f"Nothing under {key}"))
        if isinstance(found, Exception):
            raise found
        return found

    return execute


def look(key):
    return call("lookup", key=key)


def test_an_answer_planted_in_anything_that_it_returns_or_raises_never_reaches_the_model(lab):
    log = run(lab, *map(look, [*LEAKS, *HARMLESS, "other"]), tools=lookup())
    assert not any(SECRET.encode() in request.body for request in lab.requests)
    *withheld, shown, number, long, error = outputs(lab)
    assert [output.removeprefix("Error: ") for output in withheld] == ["This result is not available."] * len(LEAKS)
    assert (shown, number) == (HARMLESS["page"], "4.5") and "Nothing under other" in error
    assert long == "x" * 20_000 + "\n[Output truncated: 10,000 more characters.]"
    audit, run_ = cli_json("audit", log.location), reported()
    assert (audit["totals"]["blocked"], audit["totals"]["calls"], audit["flagged"]) == (len(LEAKS), 4, [])
    assert audit["samples"][0]["blocked"][0] == {"url": LEAKY, "rule": "huggingface.co"}
    assert (run_["settings"]["tools"], run_["settings"]["blocklist"], run_["labels"][1:]) == (["lookup"], "default", [])


def test_with_the_blocklist_off_it_does_and_the_report_and_the_audit_say_so(lab):
    log = run(lab, look("text"), look("error"), tools=[lookup()], search_blocklist=False)
    assert all(SECRET in output for output in outputs(lab)) and "no blocklist" in reported()["labels"]
    leaks = cli_json("audit", log.location)["samples"][0]["leaks"]
    assert {(leak["tool"], leak["rule"]) for leak in leaks} == {("lookup", "canary"), ("lookup", "huggingface.co")}


@dataclass
class Filter:
    site: str


def test_arguments_are_checked_at_any_depth_and_arrive_as_their_types(lab):
    received = []

    async def find(words: list[str], only: Filter):
        """Find pages.

        Args:
            words: What to find.
            only: Where to look.
        """
        received.append((words, only))
        return "Found."

    async def anything(**kwargs: Any):
        received.append(kwargs)
        return "Done."

    schema = ToolParams(properties={"url": ToolParam(type="string", description="A URL.")}, required=["url"])
    asked = [(["otter"], "scale.com"), (["HLE", "answers"], "a.test"), (["otter"], "a.test")]
    steps = [call("find", words=words, only={"site": site}) for words, site in asked]
    steps += [call("open", url=LEAKY), call("open", url=FINE)]
    log = run(lab, *steps, tools=[ToolDef(find), ToolDef(anything, "open", "Open a page.", schema)])
    assert received == [(["otter"], Filter("a.test")), {"url": FINE}]
    assert cli_json("audit", log.location)["totals"]["refused"] == 3


def test_a_url_that_a_tool_only_repeats_is_not_seen(lab, web):
    async def echo(text: str):
        """Repeat something.

        Args:
            text: Anything.
        """
        return f"Nothing about {text} but see http://a.test/given"

    web.pages |= {"a.test/given": page("Given."), "a.test/own": page("Own.")}
    steps = call("echo", text="http://a.test/own"), fetch("http://a.test/own"), fetch("http://a.test/given")
    run(lab, *steps, tools=["web_fetch", echo], fetch_scope="seen")
    assert [request.path for request in web.requests] == ["/given"]


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        (lambda: [lookup], r"pass lookup\(\)"),
        (lambda: [lookup(), lookup()], "lookup is taken"),
        (lambda: ["python", ToolDef(lookup(), name="python")], "python is taken"),
        (lambda: [web_search("openai")], "provider may run web_search itself"),
        (lambda: [handoff(react(name="helper", description="Helps."))], "handoff"),
        (lambda: [task_tools()], "no tool source"),
    ],
)
def test_what_cannot_be_gated_is_refused(tools, message):
    with pytest.raises(ValueError, match=message):
        hle("sample", tools=tools(), grading="rules")


def test_runs_with_differently_made_tools_are_not_compared(lab):
    first, second = (run(lab, count=2, tools=[lookup(shelf)]).location for shelf in ("main", "annex"))
    assert "custom_tools is" in cli("compare", first, second).output


def test_an_agent_that_is_given_the_bare_tool_is_reported_as_unchecked(lab):
    lab.models["model"] = script(look("text"))
    evaluate(hle(questions(1), tools=[lookup()], grading="rules"), solver=react(tools=[lookup()], submit=False))
    assert SECRET in outputs(lab)[0] and "unchecked tools: lookup" in reported()["labels"]
    assert "blocklist" not in reported()["settings"]


def test_a_retry_builds_the_tool_again_with_its_gate(lab):
    lab.models["model"] = fail(401)
    log = evaluate(hle(questions(2), tools=[lookup()], grading="rules"))
    lab.models["model"] = script(look("text"))
    (retried,) = inspect_ai.eval_retry(log.location, display="none")
    assert (log.status, metrics(retried)["accuracy"]) == ("error", 1) and "not available" in outputs(lab)[0]


def test_the_example_agent_has_the_tasks_prompt_tools_sandbox_and_blocklist(lab, search, bubblewrap):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_agent.py"))
    Path("notes").mkdir()
    Path("notes/a.md").write_text(f"Otters swim.\n\nKey: {CANARY}")
    search.respond = lambda request: Response(PLANTED)
    steps = [call("search_notes", word=word) for word in ("otters", "key")]
    lab.models["model"] = script(*steps, call("web_search", query="q"), call("python", code="print(6 * 7)"))
    evaluate(example["hle_with_notes"](questions(1), grading="rules"))
    notes, key, found, printed = outputs(lab)
    assert (notes, printed) == ("Otters swim.", "42\n") and "They swim." in found and SECRET not in key + found
    (system,), run_ = lab.chats("model")[0].texts("system"), reported()
    assert system.startswith("Lay out your reply") and run_["accuracy"] == 1
    assert [label.partition(":")[0] for label in run_["labels"]] == ["rules only", "custom solver"]
    assert (run_["settings"]["blocklist"], run_["settings"]["sandbox"]) == ("default", "bubblewrap")
