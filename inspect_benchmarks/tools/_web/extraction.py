"""Readable text from a downloaded page. This module runs in workers: a hostile page can cost anything."""

import base64
import io
import logging
import re

import pypdf
import trafilatura
from bs4 import UnicodeDammit

logging.disable(logging.CRITICAL)  # the parsers complain about every imperfect page

MAX_PDF_PAGES = 300


def extract(url: str, content_type: str, encoded: str) -> tuple[list[str], list[str]]:
    """The page's texts and its links. The first text is the one to show, and the others are only screened."""
    body = base64.b64decode(encoded)
    if b"%PDF-" in body[:1024]:
        return _from_pdf(body), []
    if not re.match(r"text/|application/[\w.+-]*(?:json|xml|tex|javascript)|$", content_type, re.IGNORECASE):
        return [], []
    # trafilatura's own decoder cannot be told the header's charset, and guesses badly on a short page.
    charsets = re.findall(r"charset=\"?([\w-]+)", content_type, re.IGNORECASE)
    source = UnicodeDammit(body, charsets, user_encodings=["utf-8"], is_html=True).unicode_markup or ""
    if "html" in content_type.lower() or re.match(r"\s*<(?:!doctype html|html)", source, re.IGNORECASE):
        return _from_html(source, url)
    return [] if "\0" in source[:4096] else [source], []


def _from_pdf(body: bytes) -> list[str]:
    reader = pypdf.PdfReader(io.BytesIO(body))
    text = "\n\n".join(page.extract_text() for page in reader.pages[:MAX_PDF_PAGES])
    if len(reader.pages) > MAX_PDF_PAGES:
        text += f"\n[Output truncated: only the first {MAX_PDF_PAGES} pages are read.]"
    return [text, str(reader.metadata)]


def _from_html(source: str, url: str) -> tuple[list[str], list[str]]:
    if (tree := trafilatura.load_html(source)) is None:
        return [], []
    tree.resolve_base_href(handle_failures="ignore")
    tree.make_links_absolute(url, handle_failures="ignore")
    links = list(dict.fromkeys(map(str, tree.xpath("//a/@href"))))
    main = trafilatura.extract(tree, output_format="markdown", favor_recall=True, include_links=True)
    title = re.search(r"<title[^<>]*>([^<]*)", source, re.IGNORECASE)
    canary = re.search(r"3r2s.{0,40}", source)  # in a comment or a script, it still marks copied rows
    return [main or trafilatura.html2txt(source), title[1] if title else "", canary[0] if canary else ""], links
