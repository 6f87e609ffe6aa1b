"""A page in a real browser."""

import contextlib
from pathlib import Path

from .programs import program


@contextlib.contextmanager
def opened(file, width):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser", "google-chrome"))
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.goto(Path(file).absolute().as_uri())
        yield page
        browser.close()
