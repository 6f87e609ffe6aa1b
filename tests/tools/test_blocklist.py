import hashlib
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_benchmarks._workers import WorkerPool
from inspect_benchmarks.tools import Blocklist, _authors

from .addresses import BLOCKED, OPEN, RULES, authors_file

DEFAULT, STRICT = Blocklist.load("default"), Blocklist.load("strict")


def escaped(text):
    return re.sub(r"[a-z.]", lambda m: f"%{ord(m[0]):02X}", text)


HOST_SPELLINGS = [str, str.upper, "www.{}".format, "{}.".format, "{}:443".format, "user:pw@{}".format, escaped]
HOST_SPELLINGS += ["example.org%2F@{}".format, lambda host: host.replace(".", "。").replace("e", "ｅ")]
PATH_SPELLINGS = [str, str.upper, "/{}".format, "/./x/..{}".format, "/x/%2e%2E{}".format, escaped]
PATH_SPELLINGS += [lambda path: escaped(path).replace("%", "%25"), lambda path: path.replace("/", "\\")]
WRAPPERS = [
    str,
    "https://web.archive.org/web/20250101000000id_/{}".format,
    lambda url: "https://web.archive.org/web/2025/" + url.partition("://")[2],
    lambda url: "https://proxy.example.org/" + url.replace("://", ":/"),
    lambda url: f"https://example.org/go?lang=en&to={quote(url, safe='')}&ref=1",
    lambda url: f"https://example.org/a?u={quote('https://example.net/b?u=' + quote(url, safe=''), safe='')}",
]


@st.composite
def spellings(draw, urls):
    host, path, query = re.fullmatch(r"([^/]+)([^?]*)\??(.*)", draw(st.sampled_from(urls))).groups()
    query = "&".join(draw(st.permutations(query.split("&"))))
    wrapper = draw(st.sampled_from(WRAPPERS))
    host = draw(st.sampled_from(HOST_SPELLINGS if wrapper is str else HOST_SPELLINGS[:-2]))(host)
    path = draw(st.sampled_from(PATH_SPELLINGS))(path)
    return wrapper(f"{draw(st.sampled_from(['http', 'https', 'HTTPS']))}://{host}{path}" + f"?{query}" * bool(query))


@pytest.mark.parametrize("url", BLOCKED + OPEN)
def test_the_default_list(url):
    assert bool(DEFAULT.match(f"https://{url}")) == bool(DEFAULT.match(url)) == (url in BLOCKED)


@settings(derandomize=True, deadline=None, max_examples=1000, database=None)
@given(spellings(BLOCKED), spellings(OPEN))
def test_no_spelling_changes_the_decision(blocked, harmless):
    assert DEFAULT.match(blocked) and not DEFAULT.match(harmless)


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(alphabet="ax.:/?@%[]#\\=0 \n\ud800"))
def test_no_text_raises(text):
    assert DEFAULT.match(text) is None


def test_a_blocked_name_in_the_user_part_is_not_the_host():
    assert DEFAULT.match("https://scale.com@example.org/") is None


def test_strict_adds_whole_platforms():
    urls = ("github.com/sympy/sympy", "math.stackexchange.com/q/1", "scale.com", "en.wikipedia.org", "netflix.com")
    assert [STRICT.match(url) for url in urls] == ["github.com", "stackexchange.com", "scale.com", None, None]


def test_every_listed_source_is_covered(shared):
    text = (shared / "leak_sources.md").read_text().partition("## URL spellings")[0]
    general, _, platforms = text.partition("## Whole platforms")
    for blocklist, section in ((DEFAULT, general), (STRICT, platforms)):
        sources = re.findall(r"`([\w.-]+\.[a-z]{2,}(?:/[^`<]*)?)`", section)
        partial = {"web.archive.org", "openreview.net", "lemmata.substack.com", "ncbi.nlm.nih.gov/pmc/"}
        assert len(sources) > 25 and {url for url in sources if not blocklist.match(url)} <= partial


def test_a_users_file():
    lines = ["# why", "arxiv.org/*/1234.56789  # a paper", "", "HTTPS://WWW.Example.org/a/", "mirror-*.net", "*.b.io"]
    Path("list.txt").write_text("\r\n".join(lines), encoding="utf-16")
    blocklist = Blocklist.load(Path("list.txt"))
    assert blocklist.match("https://arxiv.org/html/1234.56789v3") == "arxiv.org/*/1234.56789"
    assert all(map(blocklist.match, ["example.org/a", "example.org/a/b", "x.mirror-7.net/p", "a.b.io"]))
    assert not any(
        map(blocklist.match, ["example.org/ab", "scale.com", "arxiv.org/abs/1234.5678", "q.org/a/mirror-7.net"])
    )
    Path("more.txt").write_text("@default\nexample.org")
    assert Blocklist.load("more.txt").match("scale.com") and Blocklist.load("more.txt").sha256 != DEFAULT.sha256


@pytest.mark.parametrize(("content", "message"), [("a.org\nb.org c.org", "line 2"), ("# only this", "no patterns")])
def test_a_bad_file(content, message):
    Path("list.txt").write_text(content)
    with pytest.raises(ValueError, match=message):
        Blocklist.load("list.txt")


def test_each_kind_of_the_authors_rules_on_urls():
    expected = {
        "https://a.answers.test/x": "answers.test",
        "https://xn--bcher-kva.test/": "Bücher.test",
        "https://noanswers.test/": None,
        "https://WWW.Papers.test:443/x/../abs/1234": "papers.test/abs/123",
        "https://papers.test/abs/12": None,
        "https://social.test/popular/otters": "www.social.test/popular/",
        "https://social.test/popularity": None,
        "https://reviews.test/pdf?name=x&id=Ab1": "reviews.test/pdf?id=Ab1",
        "https://reviews.test/pdf?id=other": None,
        "https://www.engine.test/search?q=x": RULES["serp_url_patterns"][0],
        "https://web.archive.org/web/2025/https://duck.test/?q=x&ia=web": RULES["serp_url_patterns"][1],
        "https://a.test/about/www.duck.test/?q=x": None,
        "https://engine.test/maps": None,
        "https://a.test/OWNER%2Fquiz": r"owner/quiz\b",
        "https://a.test/GQ-key": r"\bGQ\b.{0,9}key",
        "https://a.test/gq-key": None,
        "https://a.test/quiz answers": None,
        "https://scale.com/": None,  # the file replaces the bundled list
    }
    blocklist = Blocklist.load(authors_file())
    assert {url: blocklist.match(url) for url in expected} == expected


def test_the_title_rule_and_the_hosts_that_are_excused_from_it_alone():
    screen = Blocklist.load(authors_file()).screen
    for title in ("Otter Quiz Answers", "Otter quiz answers - Trivia | A site"):
        assert screen(["https://a.test/"], title=title) == "quiz answers$"
        assert screen(["https://a.test/?from=https://trusted.test/"], title=title) == "quiz answers$"
        assert screen(["https://en.trusted.test/"], title=title) is screen(["https://a.test/"], [title]) is None
    assert screen(["https://trusted.test/"], ["the grand quiz"]) == r"grand\s+quiz"


@pytest.mark.parametrize("saved", [{"newline": "\r\n"}, {"encoding": "utf-8-sig"}, {"encoding": "utf-16"}])
def test_the_digest_is_the_published_one_however_the_file_was_saved(saved, monkeypatch):
    digest = hashlib.sha256(Path(authors_file()).read_bytes()).hexdigest()
    monkeypatch.setattr(_authors, "PUBLISHED_SHA256", digest)
    blocklist = Blocklist.load(authors_file(**saved))
    assert (blocklist.published, blocklist.sha256) == (True, digest)
    assert Blocklist.load(authors_file(RULES | {"domains": []}, **saved)).published is False


@pytest.mark.slow
def test_an_expression_that_runs_out_of_time_blocks_and_the_next_check_works(monkeypatch):
    workers = WorkerPool("inspect_benchmarks._regexes", cpu_seconds=0.2, memory_bytes=1 << 30)
    monkeypatch.setattr(_authors, "WORKERS", workers)
    blocklist = Blocklist.load(authors_file({"url_patterns": ["(a+)+b"]}))
    assert [blocklist.screen([], ["a" * length]) for length in (100, 3)] == [_authors.UNCHECKED, None]
    workers.close()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"domains": ["a.test"', "not valid JSON"),
        ('{"domains": ["a.test"], "hosts": ["b.test"]}', "unknown kind, 'hosts'"),
        ('{"domains": "a.test"}', "domains must be a list"),
        ('{"url_prefixes": [""]}', "none of them empty"),
        ('{"url_patterns": ["(a"]}', "not a regular expression"),
        ('{"answer_title_allow_hosts": ["a.test"]}', "no patterns"),
    ],
)
def test_a_bad_json_file(content, message):
    Path("blocklist.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        Blocklist.load("blocklist.json")
