"""The book in Chromium, opened from disk, on a phone's screen and on a desk's."""

import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import exactattn
from exactattn.course.book import OPENING
from exactattn.course.figures.one_head import ATTENTION
from exactattn.course.figures.places import MOVABLE
from exactattn.course.figures.playground import FIRST_GAME
from exactattn.models import Head

pytestmark = pytest.mark.browser

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
FIGURES = {OPENING: ATTENTION, **{f"{name}.html": figure for name, figure in MOVABLE.items()}}
UNITS = [(1, 0), (0, 1)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Path(exactattn.explain(html=tmp_path_factory.mktemp("book")).files[0]).parent


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(params=[390, 1280])
def tab(request, browser, folder):
    """A tab that fails its test if it logs anything, or asks for anything outside the book."""
    tab = browser.new_page(viewport={"width": request.param, "height": 850}, offline=True)
    complaints, requests = [], []
    for event in ("console", "pageerror", "requestfailed"):
        tab.on(event, lambda complaint: complaints.append(complaint))
    tab.on("request", lambda sent: requests.append(sent.url))
    yield tab
    tab.close()
    assert not complaints
    assert requests and all(url.startswith(folder.as_uri()) for url in requests)


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]


def fill(tab, name, entries):
    for field, entry in zip(tab.locator(f"input[name={name}]").all(), entries, strict=True):
        field.fill(str(entry))


def ask(tab, b, a=None):
    fill(tab, "b", b)
    if a is not None:
        fill(tab, "a", a)
    tab.get_by_role("button", name="One token" if a is None else "Two tokens").press("Enter")
    return float(re.search(r"-?\d+\.\d+", tab.inner_text(".latest").replace("−", "-"))[0])


def guess(tab, W, v):
    fill(tab, "v", v)
    fill(tab, "W", np.ravel(W))
    tab.get_by_role("button", name="Check").press("Enter")
    return tab.inner_text(".outcome")


def learn(tab):
    """The first part's algorithm, which sees only what the page shows."""
    v = np.array([round(ask(tab, unit)) for unit in UNITS])
    directions = [unit if entry else (1, 1) for unit, entry in zip(UNITS, v, strict=True)]
    weights = [[(ask(tab, b, a) - v @ b) / (v @ a) for b in UNITS] for a in directions]
    scores = [[math.log(p / (1 - p)) for p in row] for row in weights]
    return np.linalg.solve(directions, scores).round().astype(int), v


def test_no_page_scrolls_sideways(tab, folder):
    for path in folder.glob("*.html"):
        tab.goto(path.as_uri())
        for summary in tab.locator("summary").all():
            summary.press("Enter")
        assert fits(tab), path.name


@pytest.mark.parametrize("name", [OPENING, "probes.html"])
def test_the_playground_is_won_in_six_queries(tab, folder, name):
    tab.goto((folder / name).as_uri())
    for _ in ("the page's own head", "a random one"):
        W, v = learn(tab)
        assert guess(tab, W + 1, v).startswith("Not yet") and "v is wrong" in guess(tab, W, v + 1)
        assert guess(tab, W, v).startswith("You win, with 6 queries and 3 guesses")
        tab.check("[name=work]")
        assert fits(tab)
        tab.get_by_role("button", name="Hide another head").click()


def test_the_playground_answers_as_the_library_does(tab, folder):
    tab.goto((folder / OPENING).as_uri())
    head, random = Head(W=FIRST_GAME.W, v=FIRST_GAME.v), np.random.default_rng(0)
    for size in (0.5, 1, 2, 5, 900):
        a, b = random.uniform(-size, size, (2, 2)).round(2)
        assert ask(tab, b, a) == pytest.approx(head([a + b, b]), abs=1e-6)
    assert fits(tab)


def test_the_playground_helps_with_slips(tab, folder):
    tab.goto((folder / OPENING).as_uri())
    assert "all six" in guess(tab, [""] * 4, FIRST_GAME.v)
    assert "transposed" in guess(tab, np.transpose(FIRST_GAME.W), FIRST_GAME.v)
    tab.check("[name=work]")
    for a, score in [((1, 0), "−1.00"), ((3, 2), "hidden"), ((50, 0), "too few digits")]:
        ask(tab, (0, 1), a)
        assert tab.locator(".log td").last.inner_text() == score
    for entry in ("", "1e300"):
        fill(tab, "b", [entry, 1])
        tab.get_by_role("button", name="One token").click()
        assert tab.inner_text(".latest").startswith("Not asked") and tab.locator(".log tbody tr").count() == 3


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_moves(tab, folder, name):
    tab.goto((folder / name).as_uri())
    figure = FIGURES[name]
    setting = [slider.start for slider in figure.sliders]

    def drawn():
        return tab.locator(".movable g[display=inline]").evaluate_all("all => all.map(g => g.innerHTML)")

    def shows_setting():
        return tab.inner_text(".readings").strip() == figure.draw(*setting).reading

    for index, slider in enumerate(figure.sliders):
        before = drawn()
        tab.locator(".controls input").nth(index).press("ArrowLeft")
        setting[index] = slider.values[slider.values.index(slider.start) - 1]
        assert shows_setting() and drawn() != before
    if figure.draw(*setting).handle:
        setting[0] = figure.sliders[0].values[3]
        picture, (x, y) = tab.locator(".movable svg"), figure.draw(*setting).handle
        tab.locator(".movable g[display=inline] .handle").hover()
        frame = picture.bounding_box()
        scale = frame["height"] / figure.height
        tab.mouse.down()
        tab.mouse.move(frame["x"] + scale * x, frame["y"] + scale * y)
        tab.mouse.up()
        assert shows_setting()


def test_the_book_reads_without_scripts(browser, folder):
    tab = browser.new_page(java_script_enabled=False, offline=True)
    for name, figure in FIGURES.items():
        tab.goto((folder / name).as_uri())
        first = figure.draw(*(slider.start for slider in figure.sliders))
        assert tab.inner_text(".readings").strip() == first.reading and tab.is_visible(".movable svg")
    tab.goto((folder / OPENING).as_uri())
    assert tab.is_visible(".on-paper table") and not tab.is_visible(".live")
    tab.close()
