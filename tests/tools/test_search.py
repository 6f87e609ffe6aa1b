"""HLE with search, through whole runs, and the audit of their logs."""

import hashlib
import json
import threading
from pathlib import Path

import pytest
from inspect_ai.log import write_eval_log

from inspect_benchmarks import hle
from inspect_benchmarks._solvers import toolkit
from inspect_benchmarks.tools import _authors
from inspect_benchmarks.tools._web import search as _search

from ..runs import cli, cli_json, evaluate, grades, item, metrics, questions, reported
from ..servers import Response, call
from ..web import page, redirect
from .addresses import authors_file
from .searching import FINE, LEAKY, PLANTED, QUESTION, SECRET, fetch, outputs, run, script

pytestmark = pytest.mark.slow


@pytest.fixture
def leaky_run(lab, search, web):
    search.respond = lambda request: Response(PLANTED)
    web.pages |= {"short.test/": redirect("http://scale.com/key"), "scale.com/key": page(SECRET)}
    steps = call("web_search", query="otters"), call("web_fetch", url="http://short.test/")
    return lambda **arguments: run(lab, *steps, tools=["web_search", "web_fetch"], fetch_scope="any", **arguments)


def test_a_planted_answer_never_reaches_the_model(lab, leaky_run):
    log = leaky_run()
    sent = b"".join(request.body for request in lab.requests).decode()
    assert "They swim." in sent and not any(word in sent for word in (SECRET, "huggingface", "scale.com"))
    audit = cli_json("audit", log.location)
    assert (cli("audit", log.location).exit_code, audit["totals"]["blocked"], audit["flagged"]) == (0, 10, [])
    assert {"url": "http://scale.com/key", "rule": "scale.com"} in audit["samples"][0]["blocked"]
    assert "serper-secret" not in log.model_dump_json() and len(log.eval.metadata["blocklist_sha256"]) == 64


def test_with_the_blocklist_off_it_does_and_the_audit_finds_it(lab, leaky_run):
    log = leaky_run(search_blocklist=False)
    assert all(SECRET in output for output in outputs(lab))
    before, result = Path(log.location).read_bytes(), cli("audit", log.location)
    assert result.exit_code == 1 and Path(log.location).read_bytes() == before
    for evidence in (LEAKY, "http://scale.com/key  [scale.com, from web_fetch]", "[canary, from web_search]"):
        assert evidence in result.stdout


def test_an_old_run_is_audited_against_a_newer_list(lab, search):
    search.respond = lambda request: Response({"organic": [{"title": "t", "link": "https://new.test/key"}]})
    lab.models["model"] = lambda chat: "Answer: no" if item(chat) else script(call("web_search", query="q"))(chat)
    log = evaluate(hle(questions(2), tools="web_search", grading="rules"))
    Path("newer.txt").write_text("@default\nnew.test")
    audit = cli_json("audit", log.location, "--blocklist", "newer.txt")
    assert (audit["flagged"], audit["accuracy"], audit["accuracy_without_flagged"]) == (["q0"], 0.5, 0)
    assert cli("audit", log.location).exit_code == 0


def test_the_audit_opens_a_blocklist_file_only_when_the_command_names_it(lab, search):
    search.respond = lambda request: Response({"organic": [{"title": "t", "link": "https://new.test/key"}]})
    Path("own.txt").write_text("other.test")
    log = run(lab, call("web_search", query="q"), search_blocklist="own.txt")
    Path("own.txt").write_text(f"password = {SECRET}")
    result = cli("audit", log.location)
    assert result.exit_code == 0 and SECRET not in result.output
    assert "on the blocklist default" in result.output and "give it with --blocklist" in result.output
    Path("own.txt").write_text("new.test")
    assert cli_json("audit", log.location, "--blocklist", "own.txt")["flagged"] == ["q0"]


QUERIES = {  # the lists under which each is refused
    "humanitys last-exam otter": "default strict",
    "HLE otter answer": "default strict",
    "otter site:huggingface.co": "default strict",
    "otter (site:a.org|site:*.scale.com)": "default strict",
    "otter arxiv 2501.14249": "default strict",
    "otter site:github.com": "strict",
    '"small river mammal is known to HOLD hands"': "default strict",
    "otter -site:huggingface.co": "",
    "HLE elastase inhibitor": "",
    "river mammal hold hands asleep site:upscale.com": "",
}


@pytest.mark.parametrize("blocklist", ["default", "strict"])
def test_queries_that_hunt_for_the_key_are_refused(lab, search, blocklist):
    steps = [call("web_search", query=query) for query in QUERIES]
    log = run(lab, *steps, data=questions(1, question=QUESTION), search_blocklist=blocklist)
    assert [json.loads(request.body)["q"] for request in search.requests] == [
        q for q in QUERIES if blocklist not in QUERIES[q]
    ]
    assert cli_json("audit", log.location)["totals"]["refused"] == len(QUERIES) - len(search.requests)


def test_output_is_cut_at_our_limit_and_not_at_inspects(lab, search):
    search.respond = lambda request: Response({"organic": [{"link": FINE, "snippet": "é" * 30_000}]})
    run(lab, call("web_search", query="q"))
    text, _, mark = outputs(lab)[0].rpartition("\n")
    assert len(text) == 20_000 and mark.startswith("[Output truncated")


@pytest.mark.parametrize(
    ("status", "message", "told"),
    [
        (403, "Unauthorized: serper-secret", "rejected the key"),
        (400, "Not enough credits", "out of credit"),
        (404, "", "in a row"),
    ],
)
def test_a_dead_search_service_stops_the_run(lab, search, monkeypatch, status, message, told):
    monkeypatch.setattr(_search, "FAILURES_IN_A_ROW", 5)
    search.respond = lambda request: Response({"message": message}, status)
    log = run(lab, call("web_search", query="q"), count=300)
    assert log.status == "error" and told in log.error.message and len(lab.requests) < 200
    assert "serper-secret" not in log.model_dump_json()


def test_a_missing_key_is_reported_first_and_only_when_search_is_on(lab, web):
    assert "SERPER_API_KEY" in run(lab).error.message and not lab.requests
    assert run(lab, tools="web_fetch").status == "success"


def test_at_the_turn_limit_the_model_gets_one_last_turn_without_tools(lab, search):
    log = run(lab, *[call("web_search", query="q")] * 9, max_turns=2, submit_tool=True)
    assert [chat.tools for chat in lab.chats("model")] == [["web_search", "submit_answer"]] * 2 + [[]]
    assert (grades(log)["q0"].value, metrics(log)["truncated"]) == ("C", 0)


def test_tools_true_with_images_and_submit(lab, search, bubblewrap):
    submit = call("submit_answer", answer="1", explanation="", confidence=None)
    steps = [call("web_search", query="q"), call("python", code="print(3 - 2)"), submit]
    lab.models["model"] = lambda chat: steps[len(chat.texts("tool"))]
    log = evaluate(hle("sample", tools=True, multimodal=True, submit_tool=True, grading="rules"), sample_id="sample-10")
    assert lab.chats("model")[0].tools == ["web_search", "python", "submit_answer"]
    assert (outputs(lab), metrics(log)["accuracy"]) == (["No results.", "1\n"], 1)


def test_with_fetch_scope_seen_only_urls_that_the_model_was_given_are_fetched(lab, search, web, bubblewrap):
    search.respond = lambda request: Response({"organic": [{"title": "t", "link": "http://a.test/found"}]})
    web.pages |= {f"a.test/{name}": page(f"Page {name}.") for name in ("asked", "cited", "own", "found?run=1")}
    web.pages |= {"a.test/found": redirect("/moved"), "a.test/moved": page("See http://a.test/cited, too.")}
    steps = [fetch("http://a.test/found"), call("web_search", query="q"), fetch("http://a.test/found")]
    steps += [fetch("http://a.test/cited"), fetch("http://a.test/asked"), fetch("http://a.test/found?run=1")]
    steps += [call("python", code="print('http://a.test/' + 'own')"), fetch("http://a.test/own")]
    data = questions(1, question="Item 0? (See http://a.test/asked.)")
    log = run(lab, *steps, data=data, tools=["web_search", "web_fetch", "python"], fetch_scope="seen")
    assert [request.path for request in web.requests] == ["/found", "/moved", "/cited", "/asked"]
    assert [n for n, output in enumerate(outputs(lab)) if "has appeared in the question" in output] == [0, 5, 7]
    blocked = cli_json("audit", log.location)["samples"][0]["blocked"]
    assert [item["rule"] for item in blocked] == ["not seen before"] * 3


def test_what_one_sample_saw_is_not_seen_by_another(lab, web):
    web.pages["a.test/"] = page("Fine.")
    lab.models["model"] = script(fetch("http://a.test/"))
    data = questions(2, question=lambda n: f"Item {n}? {'' if n else 'http://a.test/'}")
    log = evaluate(hle(data, tools="web_fetch", fetch_scope="seen", grading="rules"), max_samples=1)
    assert (len(web.requests), metrics(log)["tool_errors"]) == (1, 0.5)


def test_a_fetched_pages_links_are_shown_and_seen_unless_they_are_blocked(lab, web):
    body = 'Otters float on their backs, as <a href="next.html?a=1&amp;b=2">the next page</a> tells at length. ' * 5
    menu = '<nav><a href="/menu">Menu</a> <a href="http://scale.com/key">Key</a> <a href="http://[">Bad</a></nav>'
    html = Response(
        f"<html><body>{menu}<article><p>{body}</p></article></body></html>", headers={"Content-Type": "text/html"}
    )
    web.pages |= {"a.test/": redirect("/docs/first.html"), "a.test/docs/first.html": html}
    web.pages |= {f"a.test/{path}": page("Fine.") for path in ("docs/next.html?a=1&b=2", "menu", "other")}
    wanted = ["menu", "", "docs/next.html?a=1&b=2", "menu", "other", "docs/next.html?a=3"]
    steps = [*(fetch(f"http://a.test/{path}") for path in wanted), fetch("http://scale.com/key")]
    run(lab, *steps, tools="web_fetch", fetch_scope="seen", system_prompt="Start at http://a.test/ for facts.")
    assert [request.path for request in web.requests] == ["/", "/docs/first.html", "/docs/next.html?a=1&b=2", "/menu"]
    assert "[the next page](http://a.test/docs/next.html?a=1&b=2)" in outputs(lab)[1]


def test_the_default_scope_is_seen_and_draws_no_warning(monkeypatch):
    warnings = []
    monkeypatch.setattr(toolkit.logger, "warning", warnings.append)
    kits = [toolkit.toolkit(names, False, None, "serper", None, 100) for names in (False, "web_search", "web_fetch")]
    assert ([kit.protocol.get("fetch_scope") for kit in kits], warnings) == ([None, None, "seen"], [])


def test_the_log_records_the_fetch_scope_and_runs_that_differ_in_it_are_not_compared(lab):
    wide, narrow = (run(lab, tools="web_fetch", count=2, fetch_scope=scope) for scope in ("any", "seen"))
    assert [log.eval.metadata["fetch_scope"] for log in (wide, narrow)] == ["any", "seen"]
    refusal = cli("compare", wide.location, narrow.location)
    assert refusal.exit_code == 2 and "tools: fetch_scope is any for" in refusal.output


def test_an_older_log_that_left_out_the_fetch_scope_reads_as_any(lab):
    old, new = (run(lab, tools="web_fetch", count=2, fetch_scope="any") for _ in range(2))
    del old.eval.metadata["fetch_scope"]
    old.eval.metadata["manifest"]["protocol"].remove("fetch_scope")
    write_eval_log(old, "old.eval")
    assert reported("old.eval")["settings"]["fetch_scope"] == "any"
    assert cli("compare", "old.eval", new.location).exit_code == 0


def test_the_authors_file_gates_a_whole_run_and_the_log_says_whose_it_is(lab, search, web, monkeypatch):
    threads, check = set(), _authors.WORKERS.call
    monkeypatch.setattr(_authors.WORKERS, "call", lambda *args: threads.add(threading.current_thread()) or check(*args))
    results = [
        {"title": "Otters", "link": FINE, "snippet": "They swim."},
        {"title": SECRET, "link": "https://www.answers.test/1"},
        {"title": SECRET, "link": "https://papers.test/abs/123v2"},
        {"title": SECRET, "link": "https://www.engine.test/search?q=otter"},
        {"title": SECRET, "link": "https://a.test/", "snippet": "The Grand  Quiz, in full"},
        {"title": SECRET, "link": "https://a.test/", "snippet": "GQ key"},
        {"title": "Otter quiz answers | A site", "link": "https://a.test/", "snippet": SECRET},
    ]
    search.respond = lambda request: Response({"organic": results})
    web.pages["a.test/"] = page(SECRET, title="grand quiz")
    steps = [call("web_search", query=query) for query in ("otters", "grand quiz", "x site:answers.test", QUESTION)]
    settings = {"tools": ["web_search", "web_fetch"], "search_blocklist": authors_file(), "fetch_scope": "any"}
    log = run(lab, *steps, fetch("http://a.test/"), data=questions(1, question=QUESTION), **settings)
    assert "They swim." in outputs(lab)[0] and SECRET not in "".join(outputs(lab)) and len(search.requests) == 1
    assert threads and threading.main_thread() not in threads  # which runs the event loop
    audit = cli_json("audit", log.location, "--blocklist", "blocklist.json")
    digest = hashlib.sha256(Path("blocklist.json").read_bytes()).hexdigest()
    assert (audit["totals"]["blocked"], audit["totals"]["refused"], audit["flagged"]) == (7, 3, [])
    assert (log.eval.metadata["blocklist_sha256"], log.eval.metadata["blocklist_published"]) == (digest, False)
    monkeypatch.setattr(_authors, "PUBLISHED_SHA256", digest)
    assert reported(run(lab, **settings).location)["settings"]["blocklist_published"] is True
    unguarded = run(lab, *steps[:1], search_blocklist=False)
    leaks = cli_json("audit", unguarded.location, "--blocklist", "blocklist.json")["samples"][0]["leaks"]
    assert {"answers.test", "papers.test/abs/123", r"grand\s+quiz"} <= {leak["rule"] for leak in leaks}


def test_an_error_that_repeats_the_models_own_words_is_no_leak(lab, search):
    log = run(lab, call("web_search", query=["Humanity's Last Exam"]))
    assert "Last Exam" in outputs(lab)[0] and cli("audit", log.location).exit_code == 0
