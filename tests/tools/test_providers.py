"""Each search provider, through whole runs. Replies and errors have the shapes in its documentation or its client."""

import json
from urllib.parse import parse_qs, urlsplit

import anyio
import pytest

from inspect_benchmarks.tools._web import pacing as _pacing
from inspect_benchmarks.tools._web import search_client as _search_client

from ..runs import cli_json, metrics
from ..servers import Response, call
from .searching import FINE, LEAKY, SECRET, outputs, run

pytestmark = pytest.mark.slow

KEY, CANARY = "the-secret-key", "hle:3r2s:26b5c67b-0"
SEARCH = call("web_search", query="sea otters")


def planted(*fields):
    return dict.fromkeys(fields, SECRET)


def pages(url, text, unshown):
    """A good page with the answer in every field that is not to be shown, and bad ones with it everywhere."""
    leaky = planted("title") | text(SECRET) | unshown
    return [
        leaky | {url: LEAKY},
        leaky | {url: f"https://web.archive.org/web/2025/{LEAKY}"},
        leaky | {url: "https://a.test/1", "author": CANARY},
        leaky | {url: "https://a.test/2", "title": "Humanity&#x27;s Last Exam"},
        leaky,
        {"title": "Otters", url: FINE} | text("They swim.") | unshown,
    ]


REPLIES = {
    "tavily": planted("query", "answer", "request_id", "follow_up_questions")
    | {"images": [{"url": FINE, "description": SECRET}]}
    | {"results": pages("url", lambda text: {"content": text, "score": 0.8}, planted("raw_content", "answer"))},
    "brave": {
        "type": "search",
        "query": planted("original", "altered"),
        "summarizer": planted("key"),
        **{
            kind: {"results": [planted("title", "question", "answer", "description") | {"url": FINE}]}
            for kind in ("faq", "infobox", "news", "videos", "discussions")
        },
        "web": {
            "results": pages(
                "url",
                lambda text: {"description": text.replace(".", "&#46;")},
                {"extra_snippets": [SECRET], "qa": planted("question", "answer"), "profile": {"url": FINE}},
            )
        },
    },
    "exa": planted("requestId", "context")
    | {"output": planted("content")}
    | {
        "results": pages(
            "url",
            lambda text: {"highlights": [text], "highlightScores": [0.4]},
            planted("summary", "text") | {"subpages": [planted("title", "text") | {"url": FINE}]},
        )
    },
    "searxng": {
        "query": SECRET,
        "answers": [SECRET, {"answer": SECRET, "url": LEAKY}],
        "suggestions": [SECRET],
        "corrections": [SECRET],
        "infoboxes": [
            {"infobox": SECRET, "attributes": [{"label": SECRET, "value": SECRET}], "urls": [{"url": LEAKY}]},
            {"infobox": SECRET, "id": FINE, "attributes": [{"label": "Canary", "value": CANARY}]},
        ],
        "results": pages("url", lambda text: {"content": text}, planted("engine")),
    },
}
REQUESTS = {  # method and path, the key's header, and what is sent
    "tavily": (
        "POST /search",
        {"Authorization": f"Bearer {KEY}"},
        {"query": "sea otters", "max_results": 10, "search_depth": "basic", "include_answer": False},
    ),
    "brave": (
        "GET /res/v1/web/search",
        {"X-Subscription-Token": KEY},
        {"q": ["sea otters"], "count": ["10"], "result_filter": ["web"], "text_decorations": ["false"]},
    ),
    "exa": (
        "POST /search",
        {"x-api-key": KEY},
        {"query": "sea otters", "numResults": 10, "type": "auto", "contents": {"highlights": {"maxCharacters": 1000}}},
    ),
    "searxng": ("GET /search", {}, {"q": ["sea otters"], "format": ["json"]}),
}


class Clock:
    """Time that passes only in a wait, and only once the server has every request that was let go."""

    def __init__(self, server):
        self.now, self.let_go, self.arrivals, self.server = 0.0, 0, [], server

    async def sleep(self, seconds):
        end = self.now + seconds + 1e-9
        while len(self.arrivals) < self.let_go:
            await anyio.sleep(0.001)
        self.now = max(self.now, end)

    def serve(self, respond):
        def timed(request):
            response = respond(request)
            self.arrivals.append(self.now)
            return response

        self.server.respond = timed

    @property
    def gaps(self):
        return [later - earlier for earlier, later in zip(self.arrivals, self.arrivals[1:], strict=False)]


@pytest.fixture(autouse=True)
def clock(search, monkeypatch):
    clock, wait = Clock(search), _pacing.Pacer.wait

    async def counted(pacer):
        ticket = await wait(pacer)
        clock.let_go += 1
        return ticket

    for name in ("TAVILY", "BRAVE", "EXA"):
        monkeypatch.setenv(f"{name}_BASE_URL", search.url)
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    monkeypatch.setattr(_pacing.Pacer, "wait", counted)
    monkeypatch.setattr(_pacing, "monotonic", lambda: clock.now)
    monkeypatch.setattr(_pacing, "sleep", clock.sleep)
    monkeypatch.setattr(_search_client, "sleep", clock.sleep)
    _search_client._pacer.cache_clear()
    clock.serve(lambda request: Response({}))
    yield clock
    _search_client._pacer.cache_clear()


@pytest.mark.parametrize("provider", REPLIES)
def test_an_answer_planted_in_every_field_never_reaches_the_model(lab, search, clock, provider):
    clock.serve(lambda request: Response(REPLIES[provider]))
    log = run(lab, SEARCH, search_provider=provider)
    assert outputs(lab) == [f"Otters\nURL: {FINE}\nThey swim."]
    assert not any(SECRET.encode() in request.body for request in lab.requests)
    assert log.eval.metadata["search_provider"] == provider and KEY not in log.model_dump_json()
    (request,), (target, headers, sent) = search.requests, REQUESTS[provider]
    assert f"{request.method} {urlsplit(request.path).path}" == target
    assert {name: request.headers[name] for name in headers} == headers
    assert (json.loads(request.body) if request.body else parse_qs(urlsplit(request.path).query)) == sent


PICTURE = "https://huggingface.co/picture.png"


@pytest.mark.parametrize(
    ("provider", "key", "fields"),
    [
        ("exa", "results", {"favicon": PICTURE, "image": PICTURE, "extras": {"imageLinks": [PICTURE]}}),
        ("tavily", "results", {"favicon": PICTURE, "images": [PICTURE]}),
        ("serper", "organic", {"imageUrl": PICTURE, "thumbnailUrl": PICTURE}),
        ("searxng", "results", {"img_src": PICTURE, "thumbnail": PICTURE, "thumbnail_src": PICTURE}),
        ("brave", "results", {"thumbnail": {"original": PICTURE}, "meta_url": {"favicon": PICTURE}}),
    ],
)
def test_a_picture_on_a_blocked_host_is_left_out_and_its_result_shown(lab, clock, provider, key, fields):
    reply = {key: [{"title": "Otters", "url": FINE} | fields]}
    clock.serve(lambda request: Response({"web": reply} if provider == "brave" else reply))
    log = run(lab, SEARCH, search_provider=provider)
    assert outputs(lab) == [f"Otters\nURL: {FINE}"] and cli_json("audit", log.location)["flagged"] == []


def test_searxngs_infobox_attributes_are_shown(lab, clock):
    attributes = [{"label": "Legs", "value": 4}, {"label": "Map", "image": {"src": "https://a.test/m.png", "alt": "m"}}]
    box = {"infobox": "Otter", "id": FINE, "content": "A mammal.", "attributes": attributes}
    clock.serve(lambda request: Response({"infoboxes": [box]}))
    run(lab, SEARCH, search_provider="searxng")
    assert outputs(lab) == [f"Otter\nURL: {FINE}\nA mammal.\nLegs: 4"]


def tavily(status, message):
    return "tavily", Response({"detail": {"error": message}}, status)


def brave(status, code, detail, **meta):
    error = {"id": "0" * 36, "status": status, "detail": detail, "meta": {"plan": "x" * 200, **meta}, "code": code}
    return "brave", Response({"type": "ErrorResponse", "error": error, "time": 1}, status)


def exa(status, tag, message):
    return "exa", Response({"requestId": "1", "error": message, "tag": tag}, status)


@pytest.mark.parametrize(
    ("provider", "response", "told"),
    [
        (*tavily(401, f"Unauthorized: missing or invalid API key {KEY}."), "Fix TAVILY_API_KEY"),
        (*tavily(432, "This request exceeds your plan's set usage limit."), "out of credit"),
        (*tavily(433, "This request exceeds the pay-as-you-go limit."), "out of credit"),
        (*brave(422, "SUBSCRIPTION_TOKEN_INVALID", "The provided subscription token is invalid."), "Fix BRAVE_API_KEY"),
        (*brave(400, "OPTION_NOT_IN_PLAN", "The option is not subscribed in the plan."), "Fix BRAVE_API_KEY"),
        (*brave(429, "QUOTA_LIMITED", "Request quota limit exceeded for plan."), "out of credit"),
        (*exa(401, "INVALID_API_KEY", "Invalid API key"), "Fix EXA_API_KEY"),
        (*exa(402, "NO_MORE_CREDITS", "No credits"), "out of credit"),
        ("searxng", Response("Forbidden", 403), "search.formats"),
        ("searxng", Response("Too Many Requests", 429), "server.limiter: false"),
    ],
)
def test_a_lasting_error_stops_the_run_and_says_how_to_mend_it(lab, search, clock, provider, response, told):
    clock.serve(lambda request: response)
    log = run(lab, SEARCH, search_provider=provider)
    assert log.status == "error" and told in log.error.message and KEY not in log.model_dump_json()
    assert len(search.requests) == (5 if "limiter" in told else 1)


@pytest.mark.parametrize(
    ("provider", "response", "requests", "told"),
    [
        (*tavily(400, SECRET), 1, "HTTP 400"),
        (*brave(422, "VALIDATION", SECRET, errors=[{"input": "QUOTA_LIMITED"}]), 1, "HTTP 422"),
        (*brave(429, "RATE_LIMITED", "Request rate limit exceeded for plan"), 5, "HTTP 429"),
        (*exa(403, "PROHIBITED_CONTENT", SECRET), 1, "content policy"),
        (*exa(503, "SERVICE_OVERLOADED", SECRET), 5, "HTTP 503"),
        ("serper", Response({}, 429, {"Retry-After": "3600"}), 1, "a wait of over 120 seconds"),
        ("serper", Response({}, 503, {"Retry-After": "Fri, 01 Jan 2900 00:00:00 GMT"}), 1, "asks for a wait"),
        ("serper", Response(f"<html>{SECRET}"), 1, "not a JSON object"),
    ],
)
def test_any_other_error_goes_to_the_model_and_is_counted(lab, search, clock, provider, response, requests, told):
    clock.serve(lambda request: response)
    log = run(lab, SEARCH, search_provider=provider)
    assert told in outputs(lab)[0] and SECRET not in outputs(lab)[0] and len(search.requests) == requests
    assert (metrics(log)["accuracy"], metrics(log)["tool_errors"]) == (1, 1)
    assert cli_json("audit", log.location)["totals"]["failed"] == 1


def test_a_query_over_the_providers_limit_is_not_sent(lab, search):
    run(lab, call("web_search", query="x" * 401), call("web_search", query="a " * 51), search_provider="brave")
    assert [output.rpartition("most ")[2] for output in outputs(lab)] == ["400 characters.", "50 words."]
    assert not search.requests


@pytest.mark.parametrize(
    ("name", "value"), [("EXA_API_KEY", ""), ("EXA_API_KEY", f"“{KEY}”"), ("EXA_RATE_LIMIT", "600/min")]
)
def test_a_bad_setting_stops_the_run_before_any_question(lab, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert name in run(lab, search_provider="exa").error.message and not lab.requests


def test_retry_after_is_waited_for(lab, clock):
    waits = iter([(429, "45"), (503, "20.5"), (429, "soon"), (200, "")])
    clock.serve(lambda request: Response({}, (wait := next(waits))[0], {"Retry-After": wait[1]}))
    run(lab, SEARCH)
    assert outputs(lab) == ["No results."] and clock.gaps[:2] == pytest.approx([45, 20.5]) and clock.gaps[2] <= 4


@pytest.mark.parametrize(
    ("provider", "setting", "per_second"),
    [("tavily", "", 100 / 60), ("brave", "", 1), ("exa", "", 10), ("exa", "2", 2)],
)
def test_a_burst_of_samples_keeps_under_the_limit(lab, clock, monkeypatch, provider, setting, per_second):
    monkeypatch.setenv(f"{provider.upper()}_RATE_LIMIT", setting)
    run(lab, SEARCH, count=6, search_provider=provider)
    assert clock.gaps == pytest.approx([_pacing.MARGIN / per_second] * 5)


def test_braves_own_statement_of_the_plans_limit_is_followed(lab, clock):
    clock.serve(lambda request: Response({}, headers={"X-RateLimit-Limit": "50, 0"}))
    run(lab, SEARCH, SEARCH, search_provider="brave")
    assert clock.gaps == pytest.approx([_pacing.MARGIN / 50])


def test_an_unpublished_limit_is_found_and_no_search_is_lost(lab, clock):
    served = []

    def two_a_second(request):
        if sum(time > clock.now - 1 for time in served) >= 2:
            return Response({"message": "Too many requests", "statusCode": 429}, 429)
        served.append(clock.now)
        return Response({})

    clock.serve(two_a_second)
    assert metrics(run(lab, SEARCH, count=20))["tool_errors"] == 0 and len(clock.arrivals) > len(served) == 20
