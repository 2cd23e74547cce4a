"""The book's pages, figures and games in Chromium."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from exactattn.course.book import OPENING
from exactattn.course.figures.one_head import ATTENTION
from exactattn.course.figures.places import MOVABLE
from exactattn.course.figures.playground import FIRST_GAME
from exactattn.models import Head

pytestmark = pytest.mark.browser

FIGURES = {OPENING: ATTENTION, **{f"{name}.html": figure for name, figure in MOVABLE.items()}}
UNITS = [(1, 0), (0, 1)]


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
    tab.locator(".guess").get_by_role("button", name="Check").press("Enter")
    return tab.inner_text(".outcome")


def learn(tab):
    """The first part's algorithm, which sees only what the page shows."""
    v = np.array([round(ask(tab, unit)) for unit in UNITS])
    directions = [unit if entry else (1, 1) for unit, entry in zip(UNITS, v, strict=True)]
    weights = [[(ask(tab, b, a) - v @ b) / (v @ a) for b in UNITS] for a in directions]
    scores = [[math.log(p / (1 - p)) for p in row] for row in weights]
    return np.linalg.solve(directions, scores).round().astype(int), v


def test_every_page_fits_and_is_accessible(tab, book_folder):
    axe = (Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js").read_text(encoding="utf-8")
    for path in sorted(book_folder.glob("*.html")):
        tab.goto(path.as_uri() + "?q=kink")
        tab.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        tab.evaluate("document.fonts.ready.then(() => new Promise((done) => setTimeout(done, 30)))")
        hidden = "all => all.filter((x) => x.scrollWidth > x.clientWidth).map((x) => x.textContent)"
        assert fits(tab) and not tab.locator(".formulas > div").evaluate_all(hidden), path.name
        tab.evaluate(axe)
        found = tab.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")["violations"]
        assert not [
            (x["id"], x["nodes"][0]["html"]) for x in found if x["impact"] in ("serious", "critical")
        ], path.name


def test_the_maths_font_is_shipped(tab, book_folder):
    tab.goto((book_folder / "logit.html").as_uri())
    assert tab.evaluate("document.fonts.ready.then((all) => [...all].map((font) => font.status))") == [
        "loaded"
    ]


@pytest.mark.parametrize(
    ("words", "first"), [("canonical form", "glossary"), ("Theorem 5.1", "compressed-sensing")]
)
def test_search_finds_a_term_and_a_result(tab, book_folder, words, first):
    tab.goto((book_folder / "index.html").as_uri())
    tab.get_by_role("searchbox").fill(words)
    tab.get_by_role("searchbox").press("Enter")
    tab.wait_for_function("document.querySelector('.count')?.textContent.includes('found')")
    assert tab.locator(".found li:visible a").first.get_attribute("href").startswith(first)


def test_one_reader_takes_the_numbers(tab, book_folder):
    tab.goto((book_folder / OPENING).as_uri())
    assert [ask(tab, (typed, 0)) for typed in ("1/2", "−3", " .25 ", "½")] == [1, -6, 0.5, 1]
    for typed in ("0,5", "1 2", "1/0", "two"):
        fill(tab, "b", (typed, 0))
        tab.get_by_role("button", name="One token").click()
        assert tab.inner_text(".latest").startswith("Not asked")


def test_another_head_keeps_the_zero_in_v(tab, book_folder):
    tab.goto((book_folder / "probes.html").as_uri())
    for _ in range(4):
        tab.get_by_role("button", name="Hide another head").click()
        assert [ask(tab, unit) for unit in UNITS].count(0) == 1


def test_back_loses_nothing(tab, book_folder):
    tab.goto((book_folder / OPENING).as_uri())
    ask(tab, (1, 0))
    tab.locator(".controls input").press("Home")
    before = [tab.inner_text(part) for part in (".playground", ".movable")]
    tab.get_by_role("link", name="Glossary").click()
    tab.wait_for_url("**/glossary.html")
    tab.go_back()
    assert [tab.inner_text(part) for part in (".playground", ".movable")] == before


@pytest.mark.parametrize("name", [OPENING, "probes.html"])
def test_the_playground_is_won_in_six_queries(tab, book_folder, name):
    tab.goto((book_folder / name).as_uri())
    for _ in ("the page's own head", "a random one"):
        W, v = learn(tab)
        assert guess(tab, W + 1, v).startswith("Not yet") and "v is wrong" in guess(tab, W, v + 1)
        assert guess(tab, W, v).startswith("You win, with 6 queries and 3 guesses")
        tab.check("[name=work]")
        assert fits(tab)
        tab.get_by_role("button", name="Hide another head").click()


def test_the_playground_answers_as_the_library_does(tab, book_folder):
    tab.goto((book_folder / OPENING).as_uri())
    head, random = Head(W=FIRST_GAME.W, v=FIRST_GAME.v), np.random.default_rng(0)
    for size in (0.5, 1, 2, 5, 900):
        a, b = random.uniform(-size, size, (2, 2)).round(2)
        assert ask(tab, b, a) == pytest.approx(head([a + b, b]), abs=1e-6)
    assert fits(tab)


def test_the_playground_helps_with_slips(tab, book_folder):
    tab.goto((book_folder / OPENING).as_uri())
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
def test_every_figure_moves(tab, book_folder, name):
    tab.goto((book_folder / name).as_uri())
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
    for which in range(len(figure.draw(*setting).handles)):
        for place, drag in ((3, by_mouse), (6, by_touch)):
            grip = tab.locator(".grip").nth(which)
            grip.scroll_into_view_if_needed()
            setting[0] = figure.sliders[0].values[place]
            box, frame = grip.bounding_box(), tab.locator(".movable svg").bounding_box()
            x, y = np.array(figure.draw(*setting).handles[which]) * frame["height"] / figure.height
            drag(tab, (box["x"] + 22, box["y"] + 22), (frame["x"] + x, frame["y"] + y))
            assert shows_setting()


def by_mouse(tab, start, end):
    tab.mouse.move(*start)
    tab.mouse.down()
    tab.mouse.move(*end)
    tab.mouse.up()


def by_touch(tab, start, end):
    session = tab.context.new_cdp_session(tab)
    for k, (x, y) in enumerate(np.linspace(start, end, 6)):
        touch = {"type": "touchMove" if k else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", touch)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_finger_beside_the_handle_scrolls(tab, book_folder):
    tab.goto((book_folder / OPENING).as_uri())
    tab.locator(".movable svg").scroll_into_view_if_needed()
    frame, before = tab.locator(".movable svg").bounding_box(), tab.inner_text(".readings")
    top, (x, y) = tab.evaluate("scrollY"), (frame["x"] + 30, frame["y"] + frame["height"] - 20)
    by_touch(tab, (x, y), (x, y - 150))
    tab.wait_for_function(f"scrollY > {top}")
    assert tab.inner_text(".readings") == before


def test_the_book_reads_without_scripts(browser, book_folder):
    tab = browser.new_page(java_script_enabled=False, offline=True)
    for name, figure in FIGURES.items():
        tab.goto((book_folder / name).as_uri())
        first = figure.draw(*(slider.start for slider in figure.sliders))
        assert tab.inner_text(".readings").strip() == first.reading and tab.is_visible(".movable svg")
    tab.goto((book_folder / OPENING).as_uri())
    assert tab.is_visible(".on-paper table") and not tab.is_visible(".live")
    tab.close()
