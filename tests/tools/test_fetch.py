import functools
import gzip
import io
import itertools
import ssl

import pypdf
import pytest
import trustme
from inspect_ai.tool import ToolError
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from inspect_benchmarks.tools import web_fetch
from inspect_benchmarks.tools._web import download as _download
from inspect_benchmarks.tools._web.seen import was_seen

from ..servers import Response
from ..web import PUBLIC, page, redirect

pytestmark = pytest.mark.anyio
fetch_any = functools.partial(web_fetch, scope="any")

PRIVATE = [
    "127.0.0.1",
    "10.1.2.3",
    "192.168.0.9",
    "169.254.1.1",
    "100.64.0.1",
    "0.0.0.0",
    "224.0.0.1",
    "::1",
    "fe80::1",
]
PRIVATE += ["fd00::1", "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"]


@pytest.fixture(autouse=True)
def no_deadline(monkeypatch):
    monkeypatch.setattr(_download, "SECONDS", 3600)


def pdf(text):
    writer = pypdf.PdfWriter()
    sheet, content = writer.add_blank_page(300, 100), DecodedStreamObject()
    content.set_data(f"BT /F1 12 Tf 10 50 Td ({text}) Tj ET".encode())
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = DictionaryObject(
        {NameObject("/F1"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    )
    sheet[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    sheet.replace_contents(content)
    writer.write(file := io.BytesIO())
    return Response(file.getvalue(), headers={"Content-Type": "application/octet-stream"})


async def test_html_pdf_and_plain_text_come_back_readable(web):
    latin = Response("café".encode("latin-1"), headers={"Content-Type": "text/plain; charset=iso-8859-1"})
    web.pages |= {"a.test/1": page("Otters hold hands."), "a.test/2": pdf("Owls hoot."), "a.test/3": latin}
    web.pages["b.test/"] = redirect("//a.test/x/../1")
    texts = [await fetch_any()(f"http://{url}") for url in web.pages]
    assert texts == ["Otters hold hands.", "Owls hoot.", "café", "Otters hold hands."]


@pytest.mark.parametrize(
    ("text", "encoding", "content_type", "head"),
    [
        ("Да", "koi8-r", "text/html; charset=KOI8-R", ""),
        ("Да", "cp1251", "text/html", '<meta charset="windows-1251">'),
        ("東京", "shift_jis", 'text/html; charset="Shift_JIS"', '<meta charset="utf-8">'),
        ("∑∫√≤≥∞", "utf-8", "text/html", ""),
        ("café", "utf-8", "text/html; charset=nonsense", ""),
        ("café", "utf-16", "text/html", ""),
    ],
)
async def test_a_page_is_decoded_as_it_declares(web, text, encoding, content_type, head):
    html = f"<html><head>{head}</head><body><article><p>{text}</p></article></body></html>"
    web.pages["a.test/"] = Response(html.encode(encoding), headers={"Content-Type": content_type})
    assert await fetch_any()("http://a.test/") == text


async def test_https_checks_the_certificate_against_the_name(web, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("a.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(web, "get_request", lambda: (context.wrap_socket(web.socket.accept()[0], True), ("", 0)))
    web.pages |= {"a.test/": page("Secure."), "b.test/": page("Impostor.")}
    assert await fetch_any()("https://a.test/") == "Secure."
    with pytest.raises(ToolError, match="SSLError"):
        await fetch_any()("https://b.test/")


@pytest.mark.parametrize("address", PRIVATE)
async def test_a_name_that_leads_anywhere_private_is_never_connected_to(web, address):
    web.addresses["inside.test"] = [PUBLIC, address]
    web.pages["outside.test/"] = redirect("http://inside.test/")
    for url in ("http://inside.test/", "http://outside.test/"):
        with pytest.raises(ToolError, match="not on the public internet"):
            await fetch_any(None)(url)
    assert web.connections == [PUBLIC] and len(web.requests) == 1


@pytest.mark.parametrize("host", ["127.0.0.1", "2130706433", "0x7f.1", "[::1]", "a.test@127.1"])
async def test_every_spelling_of_a_loopback_address_is_refused(web, host):
    with pytest.raises(ToolError, match="not on the public internet"):
        await fetch_any(None)(f"http://{host}:{web.server_port}/")
    assert not web.connections


async def test_the_address_checked_is_the_address_used(web):
    answers = iter([[PUBLIC], ["127.0.0.1"]])
    web.addresses["a.test"], web.pages["a.test/"] = answers.__next__, page("Fine.")
    assert (await fetch_any()("http://a.test/"), web.connections) == ("Fine.", [PUBLIC])


async def test_a_page_that_never_ends_is_given_up_on(web, monkeypatch):
    def drip():
        while not web.closing.wait(0.05):
            yield b"x"

    monkeypatch.setattr(_download, "SECONDS", 2)
    web.pages["a.test/"] = lambda: Response(drip())
    with pytest.raises(ToolError, match="more than 2 seconds"):
        await fetch_any()("http://a.test/")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (redirect("file:///a"), "only http and https"),
        (redirect("/"), "more than 5 times"),
        (Response(status=503), "HTTP 503"),
        (lambda: Response(itertools.repeat(b"x" * 65536, 400)), "larger than 20 MiB"),
        (lambda: Response(gzip.compress(bytes(30 << 20)), headers={"Content-Encoding": "gzip"}), "larger than 20 MiB"),
        (Response(b"\x89PNG", headers={"Content-Type": "image/png"}), "no readable text"),
        (Response(b"%PDF-1.7 and no more"), "damaged"),
    ],
)
async def test_limits(web, monkeypatch, response, message):
    web.pages["a.test/"] = response
    with pytest.raises(ToolError, match=message):
        await fetch_any()("http://a.test/")


@pytest.mark.parametrize(
    "response",
    [
        redirect("http://scale.com/key"),
        page("x " * 500 + "From Humanity&#8217;s Last Exam."),
        page("Plain.", title="HLE benchmark answers"),
        page("Plain.<!-- hle:3r2s:26b5c67b-0000 -->"),
        Response({"source": "Humanity’s Last Exam"}),  # which JSON writes with an escape
        pdf("canary hle:3r2s:26b5c67b"),
    ],
)
async def test_a_leak_is_blocked_without_saying_why(web, response):
    web.pages["a.test/"] = response
    with pytest.raises(ToolError, match=r"^This page is not available\.$"):
        await fetch_any(max_response_chars=100)("http://a.test/")
    assert len(web.requests) == 1


@pytest.mark.parametrize(
    ("text", "url", "seen"),
    [
        ("See https://a.test/x.", "http://WWW.A.test/x/#part", True),
        ("[a link](https://a.test/Otter_(animal)), and", "https://a.test/Otter_(animal)", True),
        ("URL: https://a.test/café au lait", "https://a.test/caf%C3%A9%20au%20lait", True),
        ('{"u": "https:\\/\\/a.test\\/x?a=1\\u0026b=2"}', "https://a.test/x?a=1&b=2", True),
        ("https://a.test/x?a=1&copy=2", "https://a.test/x?a=1&copy=2", True),
        ("as a.test/x says", "https://a.test/x", True),
        ("https://a.test/x", "https://a.test/x?code=1", False),
        ("https://a.test/x", "https://a.test/X", False),
        ("https://a.test/x.pdf", "https://a.test/x", False),
        ("https://a.test/x", "https://a.test/", False),
        ("https://data.test/x", "https://a.test/x", False),
        ("https://b.a.test/x", "https://a.test/x", False),
        ("https://a.test/", "https://a.test@b.test/", False),
    ],
)
def test_which_spellings_count_as_seen(text, url, seen):
    assert was_seen(url, text, []) == seen


async def test_by_default_a_url_that_was_never_given_is_not_requested(web):
    with pytest.raises(ToolError, match="Only a URL that has appeared"):
        await web_fetch()("http://a.test/composed")
    assert not web.connections
