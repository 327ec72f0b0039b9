"""report.html, in a real browser."""

import re
import shutil
from contextlib import chdir
from itertools import groupby
from pathlib import Path

import pytest
from browser import chromium, open_page  # noqa: F401
from corpora import read_table, toy_rows, write_table
from playwright.sync_api import expect

import phonvis
from phonvis.report.document import write_report

# ruff: noqa: F811
MARKUP = "</script><script>window.ran=1</script>$x^$"
LONG = "a_concept_with_a_name_much_longer_than_its_phones"
ALIGNERS = ("smt", "segmental")


@pytest.fixture(scope="module")
def aligners(tmp_path_factory, private_cache):
    """The report of two aligners, beside their folders and without their corpus."""
    rows = [
        {key: cell.replace("bird", MARKUP).replace("tree", LONG) for key, cell in row.items()}
        | {"text": f"{MARKUP} {'máa' if number in (7, 70) else 'ɪ'}"}
        for number, row in enumerate(toy_rows())
    ]
    with chdir(folder := tmp_path_factory.mktemp("aligners")):
        for model in ALIGNERS:
            phonvis.train(model, model, "table", {"data.path": write_table(rows, without=["image"])})
        Path("corpus.tsv").unlink()
    return write_report([folder / model for model in ALIGNERS])


@pytest.fixture(scope="module")
def probed(tmp_path_factory, _runs):
    run = shutil.copytree(_runs("phon_gru"), tmp_path_factory.mktemp("probed") / "run")
    phonvis.probe(run)
    return write_report([run])


def table_of(report, model, name):
    return read_table(report.parent.parent / model / f"{name}.tsv")


def tracks(utterance):
    """By the label of each row, its cells as text and the number of phones that they span."""
    return dict(
        utterance.locator("tr").evaluate_all(
            "rows => rows.map(({cells: [label, ...cells]}) => "
            "[label.textContent, cells.map(cell => [cell.textContent, cell.colSpan])])"
        )
    )


def stretches(labels):
    return [[label.replace("NULL", ""), len(list(run))] for label, run in groupby(labels.split())]


def test_an_utterance_has_gold_and_every_aligner_with_whole_labels(open_page, aligners):
    page = open_page(aligners, width=390)
    place = next(n for n, row in enumerate(table_of(aligners, "smt", "alignments")) if LONG in row["gold"])
    rows = {model: table_of(aligners, model, "alignments")[place] for model in ALIGNERS}
    page.locator("#utterances input").fill(rows["smt"]["id"])
    first = page.locator(".utterance").first
    shown = tracks(first)
    assert shown["gold"] == stretches(rows["smt"]["gold"])
    assert [word for word, _ in shown["true words"]] == rows["smt"]["phones"].replace(" ", "").split("|")
    for model in ALIGNERS:
        assert shown[model] == stretches(rows[model]["predicted"])
    assert first.locator("td").evaluate_all("cells => cells.every(c => c.scrollWidth <= c.clientWidth)")

    assert first.locator(".scroll").evaluate("box => (box.scrollLeft = 1e4, box.scrollLeft)") > 0
    assert {round(label.bounding_box()["x"]) for label in first.locator("th.label").all()} == {16}
    assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 390]
    expect(first.locator(".caption")).to_contain_text(MARKUP)


def test_one_filter_serves_all_aligners_and_agrees_with_its_list_after_back(open_page, aligners):
    page = open_page(aligners)
    search, concept, error, count = (
        page.locator(f"#utterances {name}") for name in ("input", ".concept", ".error", "output")
    )
    smt, segmental = (table_of(aligners, model, "alignments") for model in ALIGNERS)
    dogs = [row for row in smt if "dog" in row["concepts"].split()]
    pairs = [zip(row["predicted"].split(), row["gold"].split(), strict=True) for row in dogs]
    confused = sum(any(a != b and "NULL" not in (a, b) for a, b in row) for row in pairs)
    columns = ("predicted", "segmented")
    differ = sum(any(a[c] != b[c] for c in columns) for a, b in zip(smt, segmental, strict=True))
    assert 1 < confused < len(dogs)

    error.select_option("differ")
    expect(count).to_have_text(f"{differ} utterances")
    error.select_option("")
    concept.select_option("dog")
    error.select_option(label="the wrong concept, by smt")
    expect(count).to_have_text(f"{confused} utterances")
    page.reload()
    expect(count).to_have_text(f"{confused} utterances")
    page.go_back()
    expect(count).to_have_text(f"{len(dogs)} utterances")
    assert (concept.input_value(), error.input_value()) == ("dog", "")

    concept.select_option("")
    search.fill("maa")
    expect(page.locator(".utterance .id")).to_have_text(["u7", "u70"])
    page.goto("about:blank")
    page.go_back()
    expect(search).to_have_value("maa")
    expect(page.locator(".utterance .id")).to_have_text(["u7", "u70"])


def test_the_contents_stay_in_view_and_keep_the_filters(open_page, aligners):
    page = open_page(aligners, width=390, fragment="#concept=dog")
    contents = page.get_by_role("navigation")
    contents.get_by_role("link", name="segmental").click()
    contents.get_by_role("link", name="Lexicon").press("Enter")
    heading = page.locator("#setting-2").get_by_role("heading", name="Lexicon")
    expect(heading).to_be_in_viewport()
    bar = contents.bounding_box()
    assert bar["y"] == 0 and bar["height"] <= heading.bounding_box()["y"] < 100
    expect(contents.locator("[aria-current]")).to_have_text(["segmental", "Lexicon"])
    expect(page.locator("#utterances .concept")).to_have_value("dog")
    page.go_back()
    expect(page.get_by_role("heading", name="segmental", exact=True)).to_be_in_viewport()


def test_the_lexicon_has_every_entry_with_its_examples(open_page, aligners, tmp_path):
    run = shutil.copytree(aligners.parent.parent / "segmental", tmp_path / "run")
    entries = read_table(run / "lexicon.tsv")
    rare = {"confidence": "0.001", "forms": "", "translations": ""}
    entries += [entries[0] | rare | {"headword": f"w{n}", "concept": f"rare{n}"} for n in range(6000)]
    write_table(entries, run / "lexicon.tsv")
    lexicon = open_page(write_report([run])).locator(".lexicon")
    expect(lexicon.locator(".tally")).to_contain_text(f"{len(entries):,} entries")
    lexicon.locator("input[type=search]").fill("rare5999")
    expect(lexicon.locator(".entries .headword")).to_have_text(["w5999"])
    lexicon.locator("input[type=search]").fill("window.ran")
    lexicon.locator(".entries a").first.click()
    expect(lexicon.locator(".entry .interlinear mark").first).to_contain_text(MARKUP)


def test_a_run_is_not_told_of_what_it_lacks(open_page, aligners):
    def words(report):
        page = open_page(report)
        page.locator(".settings summary").first.click()
        return page.locator("body").inner_text() + " ".join(page.locator("option").all_text_contents())

    assert not re.search("seed|image|pixel|caption|±", said := words(aligners), re.IGNORECASE)
    assert "gold" in said
    rows = write_table(toy_rows(60), without=["image", "gold"])
    phonvis.train("run", "smt", "table", {"data.path": rows})
    assert not re.search("seed|image|gold", words(write_report([Path("run").absolute()])), re.IGNORECASE)


@pytest.mark.parametrize("report", ["aligners", "probed"])
def test_each_table_and_figure_links_to_its_files(open_page, request, report):
    page = open_page(path := request.getfixturevalue(report))
    exhibits = page.locator(".exhibit").evaluate_all(
        "all => all.map(one => [one.querySelectorAll('img').length, [...one.querySelectorAll('.files a')]"
        ".map(link => link.getAttribute('href'))])"
    )
    assert len(exhibits) > 8
    for figures, files in exhibits:
        assert [Path(file).suffix for file in files] == [".csv", ".tex", *[".pdf"] * figures]
    linked = {Path(link.get_attribute("href")).name for link in page.locator("a[href^='report/']").all()}
    assert linked == {file.name for file in path.parent.glob("report/[!.]*")}
    assert {"aligners": "segmental_roc.pdf", "probed": "phon_gru_word_boundaries.csv"}[report] in linked


def test_a_probe_says_what_it_measures_beside_its_figure(open_page, probed):
    page = open_page(probed, width=1280)
    boundaries, similarity = (
        page.locator(".exhibit", has=page.get_by_role("heading", name=title, exact=True))
        for title in ("Word boundaries", "Word similarity")
    )
    for phrase in ("A probe of form", "Selectivity is accuracy minus", "Untrained is", "An n-gram is"):
        expect(boundaries).to_contain_text(phrase)
    expect(boundaries.locator(".conclusions")).to_contain_text("untrained layer")
    expect(similarity).to_contain_text("A probe of meaning")
    expect(similarity).not_to_contain_text("Selectivity")
    table, figure = (boundaries.locator(name).bounding_box() for name in (".scroll", "img"))
    assert table["x"] + table["width"] <= figure["x"] and figure["y"] <= table["y"] < figure["y"] + 400

    page.get_by_label("Find a word").fill("triangle")
    expect(page.locator(".exhibit:has(.row-search) tbody tr:visible")).to_have_count(1)
    assert page.locator(".pictures img").count() > 20 and page.locator(".shaded td.end").count() > 20


def test_figures_and_row_labels_are_in_view_at_390_px(open_page, probed):
    page = open_page(probed, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for box in (figure.bounding_box() for figure in page.locator(".plots img").all()):
        assert box["x"] >= 0 and box["x"] + box["width"] <= 390
    drawn = page.locator(".plots img").evaluate_all(
        "all => all.map(img => img.width / img.getAttribute('width'))"
    )
    assert min(drawn) > 0.75  # Of their size at 100 pixels an inch, so that the legends can be read.
    moved = page.locator(".scroll").evaluate_all(
        "all => all.filter(b => (b.scrollLeft = 1e4, b.scrollLeft)).length"
    )
    lefts = page.locator("th.label").evaluate_all("all => all.map(th => th.getBoundingClientRect().x)")
    assert moved > 5 and set(map(round, lefts)) == {16}
