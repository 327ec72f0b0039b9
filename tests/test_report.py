"""The report's comparisons, its conclusions and the files that it exports."""

import csv
import html
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from corpora import read_table, results, toy_rows, toy_settings, words, write_table

import phonvis
from phonvis.report import conclusions
from phonvis.report.cells import tabulate
from phonvis.report.comparison import comparisons, paired_table
from phonvis.report.exhibits import Exhibit, Exports
from phonvis.report.probe_tables import Probed
from phonvis.report.summary import summary_tables
from phonvis.report.tables import Table, result_tables
from phonvis.report.utterances import utterances
from phonvis.runs.folder import RunFolder
from phonvis.runs.sweep import Group, group_runs

ERRORS = "test/phone_error_rate"


def text_of(report):
    return html.unescape(re.sub(r"<(script|style).*?</\1>|<[^>]+>", "", Path(report).read_text(), flags=re.S))


def test_a_sweeps_report_pairs_each_setting_with_the_best(cli):
    settings = toy_settings(model__hidden=16, trainer__max_epochs=3, model__lr="1e-6,0.03", seed="1,2")
    cli("train", "model=word_sum", "data=table", "callbacks=none", *words(settings), "output_dir=s", "-m")
    cli("report", "s")
    worse, better = ([results(f"s/{job}")["test/recall_at_10"] for job in jobs] for jobs in ((0, 1), (2, 3)))
    row = read_table("s/report/retrieval_caption_to_image.csv")[0]
    assert (row["model.lr"], row["runs"]) == ("1e-06", "2")
    due = [np.mean(worse), np.std(worse, ddof=1)]
    assert [float(row["test R@10"]), float(row["test R@10 sd"])] == pytest.approx(due)
    own = read_table("s/report/word_sum_lr_0.03_retrieval.csv")[1]
    assert float(own["R@10"]) in better and float(own["R@10 chance"]) == pytest.approx(10 / 40)
    assert Path("s/report/test_recall_at_10.pdf").read_bytes().startswith(b"%PDF")
    for path in Path("s/report").glob("*.csv"):
        cells = [cell for row in read_table(path) for cell in row.values()]
        assert not [cell for cell in cells if re.search(r"\d\.\d.*[ ,(].*\d\.\d|[±<]", cell)], path

    worse, better = np.mean(worse), np.mean(better)
    ahead = (
        f"word_sum lr=0.03 ({better:.3f}) is ahead of word_sum lr=1e-06 ({worse:.3f}) by {better - worse:.3f}"
    )
    assert ahead in text_of("s/report.html")

    def compared(change):
        for run in RunFolder(Path("s")).jobs():
            run.write_results(change(run.read_results()))
        return paired_table(comparisons(group_runs(RunFolder(Path("s")).jobs()), "test/recall_at_10")).rows

    best, other = compared(dict)
    assert best[1:4] == ["word_sum lr=0.03", f"{better:.3f}", "the best on val R@5"]
    assert other[3] == f"{worse - better:.3f}" and float(other[5]) < 0 and other[6] == "< 0.002"
    best, other = compared(lambda figures: figures | {"val/recall_at_5": 1 - figures["val/recall_at_5"]})
    assert best[1:3] == ["word_sum lr=1e-06", f"{worse:.3f}"] and other[3] == f"{better - worse:.3f}"
    first, _ = compared(lambda figures: {k: v for k, v in figures.items() if not k.startswith("val/")})
    assert first[1:4] == ["word_sum lr=1e-06", f"{worse:.3f}", "the first"]


def recogniser(name, *seeds, rows="the same"):
    """A setting whose runs made these edits, in utterances of ten phones."""
    runs = [RunFolder(Path(name, str(seed))) for seed in range(len(seeds))]
    for run, edits in zip(runs, seeds, strict=True):
        by_row = {"rows": rows, "group": list(range(len(edits))), "edits": edits, "phones": [10] * len(edits)}
        run.write_details({"test_phone_errors": by_row})
    return Group({}, runs, [{ERRORS: np.mean(edits) / 10} for edits in seeds], runs, name, {})


def concluded(*groups):
    return conclusions.of_settings(groups, ERRORS, comparisons(groups, ERRORS))


def test_a_conclusion_claims_only_what_the_interval_shows():
    first = recogniser("first", [2, 4] * 20)
    (same,) = concluded(first, recogniser("mixed", [4, 2] * 19 + [2, 2]))
    assert same.startswith("No difference in test phone error rate is shown between mixed (0.295) and first")
    (fewer,) = concluded(first, recogniser("fewer", [1, 3] * 20))
    assert fewer.endswith("fewer (0.200) is ahead of first (0.300) by 0.100 (95% interval 0.100 to 0.100).")
    (unsteady,) = concluded(first, recogniser("unsteady", [1, 3] * 20, [6, 8] * 20))
    assert "first (0.300) is ahead of unsteady (0.450)" in unsteady and "their seeds overlap" in unsteady
    (few,) = concluded(recogniser("a", [1, 1, 1]), recogniser("b", [2, 2, 2]))
    assert few.startswith("There are too few rows")


def test_only_settings_on_the_same_rows_and_gallery_are_compared():
    groups = [recogniser("a", [2] * 20), recogniser("b", [3] * 20), recogniser("c", [0] * 20, rows="others")]
    paired, alone = concluded(*groups)
    assert "a (0.200) is ahead of b" in paired and alone.startswith("No conclusion") and "for c:" in alone

    key = "test/recall_at_10"
    for group, gallery in zip(groups, (20, 19, 20), strict=True):
        group.results[0] |= {key: 0.5, "test/gallery_size": gallery}
        by_row = {"rows": "the same", "group": list(range(20)), "hit_at_10": [0, 1] * 10}
        group.runs[0].write_details({"test_retrieval": by_row})
    (compared,) = comparisons(groups, key)
    assert [group.label for group in compared.groups] == ["a", "c"]


def test_aligners_with_other_training_rows_are_paired_on_their_test_rows(cli):
    rows = toy_rows(120)
    others = [
        new if old["split"] == "train" else old for old, new in zip(rows, toy_rows(120, 1), strict=True)
    ]
    for name, corpus in (("a", rows), ("b", others)):  # As many rows in all, but not the same ones.
        phonvis.train(name, "smt", "table", {"data.path": write_table(corpus, f"{name}.tsv")})
    cli("report", "a", "b")
    compared = {row["score"]: row for row in read_table("a/report/against_the_best.csv")}
    assert "discovery F" not in compared
    for score, key in (("test discovery F", "discovery/f1"), ("test token F", "segmentation/token_f1")):
        gap, row = abs(results("a")[f"test/{key}"] - results("b")[f"test/{key}"]), compared[score]
        assert abs(float(row["minus the best"])) == pytest.approx(gap)
        assert float(row["95% from"]) < float(row["minus the best"]) < float(row["95% to"])


def test_a_layer_is_above_a_control_only_if_their_intervals_are_apart_in_every_run():
    def sentence(*layers):
        runs = []
        for layer in layers:
            systems = {"layer_1": 0.1, "layer_2": layer, "untrained/layer_2": 0.5, "guess": 0.2, "ngram": 0.9}
            ends = {"": 0, "_low": -0.05, "_high": 0.05}
            runs.append({f"{s}/accuracy{end}": v + d for s, v in systems.items() for end, d in ends.items()})
        details = {"keys": list(runs[0]), "headings": {}, "aliases": {}}
        figures = [{f"probe/own/{key}": value for key, value in run.items()} for run in runs]
        return conclusions.of_probe(Probed("own", figures, details))[0]

    assert sentence(0.7).endswith("is above untrained layer 2 (0.500), and is below ngram (0.900).")
    assert "is not shown to differ from untrained layer 2" in sentence(0.7, 0.55)


def test_what_an_aligner_heard_is_shown_apart_and_judged_against_the_transcript():
    def row(name, segmented):
        predicted = " ".join("NULL" for phone in segmented.split() if phone != "|")
        return {"id": name, "phones": "m b w a | n a", "predicted": predicted, "segmented": segmented}

    Path("run").mkdir()
    rows = [row("right", "b w a | n a"), row("wrong", "b w | a n a"), row("edited", "m b w a | n a")]
    write_table(
        [r | {"segmented_checksum": "x0" if r["id"] == "edited" else ""} for r in rows], "run/alignments.tsv"
    )
    right, wrong = (one["blocks"] for one in utterances({"model": RunFolder(Path("run"))})["rows"])
    assert right[0] == {"phones": "m b w a n a", "ends": (4, 6), "found": []}
    assert right[1]["heard"] and right[1]["phones"] == "b w a n a"
    assert [blocks[1]["found"][0]["errors"] for blocks in (right, wrong)] == [["none"], ["joined", "split"]]


def test_a_recognisers_report_has_its_error_rate_and_its_curve(cli, trained):
    run = RunFolder(trained("smt"))
    for name in ("alignments.tsv", "lexicon.tsv", "words.tsv"):
        (run.path / name).unlink()
    shutil.rmtree(run.path / "details")
    run.write_results({"best_epoch": 2, ERRORS: 0.4, "test/transcribed_utterances": 4})
    run.write_details({"test_phone_errors": {"edits": [0, 1, 3, 12], "phones": [10] * 4}})
    run.metrics.write_text("step,epoch,val/phone_error_rate\n5,1,0.9\n10,2,0.5\n")
    cli("report", run.path)
    (scores,), bands, curve = (
        read_table(run.path / f"report/{name}.csv")
        for name in ("smt_recognition", "smt_phone_errors", "validation_phone_error_rate")
    )
    assert scores == {"split": "test", "utterances": "4", "phone error rate": "0.4"}
    assert [band["from"] for band in bands if band["utterances"] == "1"] == ["0.0", "0.1", "0.3", "1.0"]
    assert [row["validation phone error rate"] for row in curve] == ["0.9", "0.5"]


LABELS = [
    "[ʃ]ŋɔ̃ː ǂʼ",
    "кӏетӏу хъ",
    "<b>bold</b> &amp; | *",
    r"\input{secret} $x^2$ 5% a_b #1 ~ { ^^M \\",
    "=1+1",
    "@SUM(A1)",
    "-ka -- -0.5 ± ρ `a''",
    "two\n\nlines\x0c\x7f",
]


@pytest.fixture
def exported():
    exports = Exports(Path("report"))
    table = tabulate(LABELS[3], ["label", LABELS[4]], [[label, -0.25] for label in LABELS], LABELS)
    shown = [exports.show(Exhibit(table), setting)["files"] for setting in ("ж x=../%1", "Ж x=#1", "")]
    exports.show(Exhibit(Table("?", ["*"], [["[1]"]])))
    exports.finish()
    return shown


def test_a_csv_keeps_text_as_text_and_each_setting_has_its_own(exported):
    names = [files["CSV"] for files in exported]
    assert len(set(map(str.lower, names))) == 3 and all(re.fullmatch(r"[\w.-]+", name) for name in names)
    with Path("report", names[0]).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["label", "'=1+1"]
    assert rows == [[f"'{label}" if label[0] in "=@-" else label, "-0.25"] for label in LABELS]


@pytest.mark.skipif(not shutil.which("lualatex"), reason="lualatex is not on the PATH")
def test_the_latex_compiles_and_prints_each_label(exported):
    # TeX's log lists every character that it sets, in order.
    start = r"\showoutput\input{tables}"
    command = [
        "lualatex",
        "-interaction=batchmode",
        "-halt-on-error",
        "-no-shell-escape",
        "-jobname=all",
        start,
    ]
    status = subprocess.run(command, cwd="report", capture_output=True, check=False).returncode
    log = Path("report/all.log").read_text(encoding="utf-8", errors="replace")
    assert status == 0 and Path("report/all.pdf").is_file(), log[-2000:]
    assert "Missing character" not in log
    printed = "".join(re.findall(r"^\.+\\TU/\S+ (\S)", log, re.MULTILINE))
    for label in (*LABELS[:6], "ka--"):
        assert label.replace(" ", "") in printed


def test_a_model_of_a_new_kind_gets_a_plain_table_of_its_figures(trained):
    run = RunFolder(trained("word_sum"))
    assert [table.title for table in result_tables(run.read_results())] == ["Retrieval"]
    run.write_results({"best_epoch": 1, "test/loss": 0.25, "test/rows": 1200, "probe/own/layer_1/x": 0.5})
    (alone,), (summary,) = result_tables(run.read_results()), summary_tables(group_runs([run]))
    assert alone.rows == [["test/loss", "0.250"], ["test/rows", "1,200"]]
    assert summary.header == ["test/loss", "test/rows"] and summary.rows[0][0] == "0.250"
