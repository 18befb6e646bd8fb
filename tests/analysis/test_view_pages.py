"""The pages of `view`, in a real browser."""

import pytest

import tokmill
from support.browser import chromium, lowest_contrast, opened
from support.twins import small_twins
from tokmill.tools import Annotation, EncodingVisualizer

MARKUP = "\"'></span><script>console.log(1)</script><img src=x.png>&amp;"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    def show(html, **options):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        return opened(browser, tmp_path / "page.html", **options)

    return show


def tip(element):
    return element.evaluate("e => getComputedStyle(e, '::after').content")


def test_hover_shows_ids_and_offsets(show):
    ours, theirs = small_twins()
    expected = theirs.encode(" the york🦩")
    with show(tokmill.view(" the york🦩", ours).to_html()) as page:
        first, last = page.locator("[data-tip]").first, page.locator("[data-tip]").last
        assert tip(first) == "none"
        first.hover()
        assert f"id {expected.ids[0]}  offsets 0–4" in tip(first)
        last.hover()
        assert last.inner_text() == "🦩"
        assert tip(last).count("offsets 9–10") == expected.offsets.count((9, 10)) > 1


@pytest.mark.parametrize(("scheme", "paper"), [("light", "255, 255, 255"), ("dark", "15, 19, 24")])
def test_pages_read_well_side_by_side(show, scheme, paper):
    lossy = tokmill.Tokenizer(tokmill.models.BPE({"t": 0}, []))
    view = tokmill.view("the quick fox 🦩", [small_twins()[0], lossy], explain=True)
    with show(view.to_html(), scheme=scheme) as page:
        assert paper in page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert page.locator(".tm-4").count() and page.locator("del").count()
        assert lowest_contrast(page) >= 4.5
        left, right = (section.bounding_box() for section in page.locator("section").all())
        assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
        page.set_viewport_size({"width": 360, "height": 600})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_markup_and_escapes_stay_text(show):
    tokenizer, text = small_twins()[0], MARKUP + "\x1b[31m\u202e"
    tokenizer.add_tokens([MARKUP])
    for html in (
        tokmill.view(text, {MARKUP: tokenizer}, explain=True).to_html(),
        EncodingVisualizer(tokenizer, False)(text, [Annotation(len(text) - 1, len(text), MARKUP)]),
        '<meta charset="utf-8">' + tokenizer.encode(text)._repr_html_(),
    ):
        with show(html) as page:
            assert page.locator("script, img").count() == 0
            assert page.locator(".tm-text").inner_text().startswith(MARKUP + r"\x1b[31m\u202e")
            assert page.locator("[data-tip]").first.get_attribute("data-tip").endswith(MARKUP)


def test_right_to_left_text_runs_leftwards(show):
    with show(tokmill.view("שלום", small_twins()[0]).to_html()) as page:
        places = [token.bounding_box()["x"] for token in page.locator("[data-tip]").all()]
        assert len(set(places)) > 1 and places == sorted(places, reverse=True)
    with show(tokmill.view("\x1bשלום\n", small_twins()[0]).to_html()) as page:
        escapes = page.locator(".tm-text bdi[dir=ltr]")
        assert escapes.all_inner_texts() == [r"\x1b", r"\n"]
        assert escapes.first.bounding_box()["x"] > escapes.last.bounding_box()["x"]


def test_a_notebook_keeps_its_own_styles(show):
    host = '<meta charset="utf-8"><section><small>a</small><del>b</del></section>'
    styles = "[...document.querySelectorAll('body, body > section, body > section *')]"
    styles += ".map(getComputedStyle).map(s => [s.color, s.background, s.font, s.padding])"
    with show(host) as page:
        before = page.evaluate(styles)
    with show(host + small_twins()[0].encode("the")._repr_html_(), scheme="dark") as page:
        assert page.evaluate(styles) == before
        assert lowest_contrast(page) >= 4.5
