"""The report, in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from corpora import read_table, results, toy_rows, toy_settings, words
from playwright.sync_api import expect, sync_playwright

import phonvis
from phonvis.report.comparison import paired_table
from phonvis.report.latex import latex
from phonvis.report.summary import summary_tables
from phonvis.report.tables import Table, result_tables
from phonvis.runs.folder import RunFolder
from phonvis.runs.sweep import group_runs

HOSTILE = "</script><script>window.ran=1</script>$x^$"
MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
BROWSERS = ["chromium", "chromium-browser", "google-chrome", MAC_CHROME]
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
def test_the_page_works_offline_and_text_stays_text(cli, trained):
    rows = [
        {key: cell.replace("bird", HOSTILE) for key, cell in row.items()} | {"text": f"{HOSTILE} ɪ"}
        for row in toy_rows()
    ]
    phonvis.train("aligner", "smt", "table", toy_settings(rows))
    phonvis.train("grounding", "word_sum", "table", toy_settings(rows, trainer__max_steps=1, model__hidden=8))
    phonvis.probe(probed := trained("phon_gru"))
    Path("corpus.tsv").unlink()
    assert "report.html" in cli("report", "aligner", "grounding", probed).out
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(
            viewport={"width": 380, "height": 700}
        )
        problems, requests = [], []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := Path("aligner/report.html").absolute().as_uri())

        lexicon = page.locator(".lexicon")
        lexicon.locator("input").fill("WINDOW.ran")
        assert set(lexicon.locator("td:first-child").all_text_contents()) == {HOSTILE}
        lexicon.locator("input").fill("")
        lexicon.get_by_role("button", name="count").click()
        counts = sorted((int(row["count"]) for row in read_table("aligner/lexicon.tsv")), reverse=True)
        assert list(map(int, lexicon.locator("td:nth-child(3)").all_text_contents())) == counts[:15]

        aligned, written = page.locator(".alignments"), read_table("aligner/alignments.tsv")
        aligned.locator(".concept").select_option("dog")
        dogs = [row for row in written if "dog" in row["concepts"].split()]
        expect(aligned.locator("output")).to_have_text(f"6 of {len(dogs)}")
        aligned.locator(".error").select_option("confused")
        pairs = [zip(row["predicted"].split(), row["gold"].split(), strict=True) for row in dogs]
        confused = sum(any(a != b and "NULL" not in (a, b) for a, b in row) for row in pairs)
        assert 0 < confused < len(dogs) and aligned.locator("output").text_content().endswith(
            f"of {confused}"
        )

        page.locator(".words input").fill("triangle")
        expect(page.locator(".words tbody tr")).to_have_count(1)
        assert page.locator(".pictures img").count() > 20 and page.locator(".phones td.end").count() > 20
        assert page.locator(".caption", has_text=HOSTILE).count() > 0
        assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 380]
        assert problems == [] and [url for url in requests if not url.startswith("data:")] == [address]
    exported = {path.name for path in Path("aligner/report").iterdir()}
    assert exported >= {
        "discovery.csv",
        "retrieval_caption_to_image.tex",
        "validation_loss.pdf",
        "1_smt_roc.pdf",
        "3_phon_gru_word_boundaries.tex",
    }


def test_a_sweeps_report_pairs_each_setting_with_the_best(cli):
    settings = toy_settings(model__hidden=16, trainer__max_epochs=3, model__lr="1e-6,0.03", seed="1,2")
    cli("train", "model=word_sum", "data=table", "callbacks=none", *words(settings), "output_dir=s", "-m")
    cli("report", "s")
    assert list(read_table("s/report/retrieval_caption_to_image.csv")[0])[:2] == ["model.lr", "runs"]
    assert Path("s/report/test_recall_at_10.pdf").read_bytes().startswith(b"%PDF")
    worse, better = (
        np.mean([results(f"s/{job}")["test/recall_at_10"] for job in jobs]) for jobs in ((0, 1), (2, 3))
    )
    best, other = paired_table(group_runs(RunFolder(Path("s")).jobs())).rows
    assert best[1:3] == ["word_sum lr=0.03", f"{better:.3f}"]
    assert other[3] == f"{worse - better:.3f}" and float(other[5]) < 0 and other[6] == "< 0.002"
    assert best[3] == "the best on val R@5"

    def compared(change):
        for run in RunFolder(Path("s")).jobs():
            run.write_results(change(run.read_results()))
        return paired_table(group_runs(RunFolder(Path("s")).jobs())).rows

    best, other = compared(lambda figures: figures | {"val/recall_at_5": 1 - figures["val/recall_at_5"]})
    assert best[1:3] == ["word_sum lr=1e-06", f"{worse:.3f}"] and other[3] == f"{better - worse:.3f}"
    first, _ = compared(lambda figures: {k: v for k, v in figures.items() if not k.startswith("val/")})
    assert first[1:4] == ["word_sum lr=1e-06", f"{worse:.3f}", "the first"]


def test_latex_keeps_names_as_text():
    text = latex(Table("T", ["a_b & 5%", "ρ"], [["[ʃ]\\", "-0.5 ± 0.1"]]))
    assert r"a\_b \& 5\% & $\rho$ \\" in text
    assert r"{[}ʃ{]}\textbackslash{} & $-$0.5 $\pm$ 0.1 \\" in text and "lualatex" in text


def test_a_model_of_a_new_kind_gets_a_plain_table_of_its_figures(trained):
    run = RunFolder(trained("word_sum"))
    assert [table.title for table in result_tables(run.read_results())] == ["Retrieval"]
    run.write_results({"best_epoch": 1, "test/loss": 0.25, "test/rows": 1200, "probe/own/layer_1/x": 0.5})
    (alone,), (summary,) = result_tables(run.read_results()), summary_tables(group_runs([run]))
    assert alone.rows == [["test/loss", "0.250"], ["test/rows", "1,200"]]
    assert summary.header == ["runs", "test/loss", "test/rows"] and summary.rows[0][1] == "0.250"
