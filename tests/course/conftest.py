"""The book in Chromium, opened from disk, on a phone's screen and on a desk's."""

import shutil
from pathlib import Path

import pytest

import exactattn

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def book_folder(tmp_path_factory):
    return Path(exactattn.explain(html=tmp_path_factory.mktemp("book")).files[0]).parent


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(params=[360, 1280])
def tab(request, browser, book_folder):
    """A tab that fails its test if it logs anything, or asks for anything outside the book."""
    tab = browser.new_page(viewport={"width": request.param, "height": 850}, offline=True, has_touch=True)
    complaints, requests = [], []
    for event in ("console", "pageerror", "requestfailed"):
        tab.on(event, lambda complaint: complaints.append(complaint))
    tab.on("request", lambda sent: requests.append(sent.url))
    yield tab
    tab.close()
    assert not complaints
    assert requests and all(url.startswith(book_folder.as_uri()) for url in requests)
