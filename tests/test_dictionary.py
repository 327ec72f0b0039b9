"""dictionary.html, in a real browser."""

import re
import shutil
from pathlib import Path

import pytest
from browser import chromium, open_page  # noqa: F401
from dictionary_drafts import draft_of
from playwright.sync_api import expect

from phonvis.lexicon.draft import Draft
from phonvis.report.dictionary import write_dictionary

# ruff: noqa: F811
MARKUP = "</script><!--<img/src=x/onerror=window.ran=1>&amp;{{1}}"
LONG = "ŋ" * 90
CONFIDENCES = {"máasá": 0.95, "máa": 0.9, "maá": 0.8, "maa": 0.499, "wa": 0.5}
LINES = [
    ("Máasá=rivière wa=il", "Il va à la rivière."),
    ("wa=il máa=eau kε=boire", "Il boit de l’eau."),
    ("maá=maman maa=de k’et’u=chat", "Le chat de maman."),
    ("ketu=œuf ni3hao3=bonjour бу́ба=père", "Bonjour, père."),
    ("كَتَبَ=écrire وَلَد=garçon", "Le garçon écrit."),
    ("किताब=livre कातिब=scribe ma⁵⁵=chanvre", "Le livre du scribe."),
    (f"{MARKUP}={MARKUP.replace('=', '')} {LONG}=long", MARKUP + LONG),
    *((f"wa=il w{number}=chose{number}", f"Il a {number}.") for number in range(120)),
]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    draft = draft_of(LINES, CONFIDENCES, forms={"Máasá": "máasá"})
    draft.title, draft.notes, draft.sentences[6].speaker = MARKUP, [MARKUP], MARKUP
    draft.sentences[1].text, draft.sentences[2].recognized = "Wa máa, kε!", True
    next(entry for entry in draft.entries if entry.headword == "kε").forms.append(("bokε", 1))
    write_dictionary(draft, path := tmp_path_factory.mktemp("dictionary") / "dictionary.html")
    return path


def headwords(page):
    return page.locator(".entries .headword").all_text_contents()


def search(page, typed):
    page.get_by_role("searchbox").fill(typed)
    return headwords(page)


def open_entry(page, headword):
    search(page, headword)
    page.locator(".entries a").first.click()


def show_all(page, name):
    while (more := page.get_by_role("button", name=name)).is_visible():
        more.click()


def test_search_needs_no_accents_and_puts_exact_matches_first(open_page, written):
    page = open_page(written)
    for typed, found in {
        "maa": ["maa", "máa", "maá", "máasá"],
        "MÁA": ["máa", "maá", "maa", "máasá"],
        "ma\u0301a ": ["máa", "maá", "maa", "máasá"],
        "kɛ": ["kε"],
        "k'et'u": ["k’et’u"],
        "ketu": ["ketu", "k’et’u"],
        "nihao": ["ni3hao3"],
        "ni2": [],
        "ma55": ["ma⁵⁵"],
        "бyбa": ["бу́ба"],
        "كتب": ["كَتَبَ"],
        "कित": ["किताब"],
        "riviere": ["máasá"],
        "oeuf": ["ketu"],
        "chose11": ["w11", *(f"w11{digit}" for digit in range(10))],
        "([.*\\": [],
        "boke": ["kε"],
    }.items():
        assert search(page, typed) == found, typed
    expect(page.locator(".entries .also")).to_have_text("also bokε")


def test_every_entry_is_listed_until_a_minimum_is_set(open_page, written):
    page = open_page(written)
    show_all(page, "Show more entries")
    assert len(set(headwords(page))) == 137
    expect(page.get_by_role("status")).to_have_text("137 entries")
    page.get_by_role("slider", name="Minimum confidence").fill("50")
    assert headwords(page) == ["máasá", "máa", "maá", "wa"]
    assert search(page, "maa") == ["máa", "maá", "máasá"]
    expect(page.get_by_role("status")).to_have_text("3 of 137 entries. 1 more below 50%.")
    expect(page.get_by_role("slider")).to_have_accessible_description(
        re.compile("chance that this is a whole word")
    )
    search(page, "")
    page.get_by_role("combobox").select_option("count")
    assert headwords(page)[0] == "wa"


def test_an_entry_opens_to_every_sentence_with_its_word_marked(open_page, written):
    page = open_page(written)
    open_entry(page, "máa")
    sentence = page.locator(".entry .sentence")
    expect(sentence.locator(".written")).to_have_text("Wa máa, kε!")
    expect(sentence.locator(".form")).to_have_text(["wa", "máa", "kε"])
    expect(sentence.locator(".gloss")).to_have_text(["il", "eau", "boire"])
    expect(sentence.locator("mark .form")).to_have_text(["máa"])
    expect(sentence.locator(".translation")).to_have_text("Il boit de l’eau.")
    sentence.get_by_role("link", name="wa il").click()
    show_all(page, "Show more sentences")
    assert page.locator(".entry mark .form").all_text_contents() == ["wa"] * 122


def test_texts_are_read_and_searched(open_page, written):
    page = open_page(written)
    page.get_by_role("link", name="Texts", exact=True).click()
    translations = page.locator(".texts .translation")
    assert translations.all_text_contents()[:2] == [translation for _, translation in LINES[:2]]
    expect(page.locator(".texts .sentence:has(.recognized)")).to_contain_text(["k’et’u"])
    search(page, "maa")
    expect(translations).to_have_text([LINES[number][1] for number in (2, 1, 0)])
    search(page, "l'eau wa")
    expect(translations).to_have_text([LINES[1][1]])

    page.locator(".texts").get_by_role("link", name="wa il").click()
    show_all(page, "Show more sentences")
    page.get_by_role("link", name="s120").click()
    expect(page.get_by_role("combobox")).to_have_value("text 1")
    expect(page.locator(".texts [aria-current]")).to_be_in_viewport()
    page.get_by_role("button", name="Show earlier sentences").click()
    expect(page.locator(".texts [aria-current]")).to_contain_text("w113")
    assert translations.count() == 127 - 78


def test_back_reload_and_links_keep_the_search_the_filter_and_the_entry(open_page, written):
    page = open_page(written)
    page.get_by_role("searchbox").press_sequentially("maa")
    page.get_by_role("slider").fill("85")
    page.locator(".entries a").first.click()

    def check(shown):
        expect(shown.get_by_role("searchbox")).to_have_value("maa")
        expect(shown.get_by_role("slider")).to_have_value("85")
        expect(shown.locator(".entries .headword")).to_have_text(["máa", "máasá"])
        expect(shown.locator(".entry h2")).to_have_text("máa eau")

    check(open_page(written, fragment="#" + page.url.partition("#")[2]))
    page.reload()
    check(page)
    search(page, "other")
    page.go_back()
    check(page)
    page.goto("about:blank")
    page.go_back()
    check(page)
    page.go_back()
    expect(page.locator(".entry")).to_be_empty()
    page.go_back()
    expect(page.locator(".entries li")).to_have_count(4)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")

    stale = open_page(written, fragment="#entry=gone&min=x&order=constructor&text=%E0")
    expect(stale.locator(".entry")).to_have_text("This draft has no entry gone.")
    expect(stale.get_by_role("status")).to_have_text("137 entries")


def test_the_keyboard_does_it_all(open_page, written):
    page = open_page(written)
    page.keyboard.type("/maa")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".entry h2:focus")).to_have_text("máa eau")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_accessible_name("wa il")
    page.keyboard.press("Escape")
    expect(page.locator(".entries :focus .headword")).to_have_text("máa")
    page.keyboard.type("/chat\n")
    expect(page.locator(".entry h2:focus")).to_have_text("k’et’u chat")


def test_it_fits_a_phone_and_back_finds_the_place_in_the_list(open_page, written):
    page = open_page(written, width=390)
    show_all(page, "Show more entries")
    (link := page.locator(".entries a").nth(100)).click()
    expect(page.locator(".entries")).to_be_hidden()
    expect(page.locator(".entry h2")).to_be_in_viewport()
    page.go_back()
    expect(link).to_be_in_viewport()
    link.click()
    page.get_by_role("link", name="Back to the list").click()
    expect(link).to_be_in_viewport()
    link.click()
    assert search(page, LONG) == [LONG]
    for next_view in (page.locator(".entries a"), page.get_by_role("link", name="s6"), page.locator("h1")):
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        next_view.click()


def test_words_run_in_their_script_s_direction(open_page, written):
    page = open_page(written, fragment="#view=texts")
    for number, is_leftwards in ((3, False), (4, True)):
        words = page.locator(".texts .sentence").nth(number).locator(".word")
        assert (words.nth(1).bounding_box()["x"] < words.nth(0).bounding_box()["x"]) == is_leftwards


def test_markup_stays_text_in_a_page_that_has_been_moved(open_page, written):
    Path("50% #1").mkdir()
    page = open_page(shutil.copy(written, "50% #1"))
    open_entry(page, MARKUP)
    page.reload()
    for place in ("h1", ".caution", ".entry h2", ".entry mark", ".entry .translation", ".entry .source"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.evaluate("window.ran") is None and not page.locator("img").count()


def test_a_draft_may_lack_glosses_or_everything(open_page):
    write_dictionary(draft_of([("wa= maa=", ""), ("wa=", "")]), Path("words.html"))
    page = open_page("words.html")
    expect(page.get_by_role("slider")).to_be_hidden()
    open_entry(page, "wa")
    expect(page.locator(".entry mark")).to_have_count(2)
    write_dictionary(Draft("empty", [], []), Path("empty.html"))
    expect(open_page("empty.html").get_by_role("status")).to_have_text("0 entries")
