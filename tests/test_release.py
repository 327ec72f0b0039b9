"""Run folders of format 1, written by the first release itself, keep their figures."""

import io
import json
import os
import subprocess
import sys
import tarfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from corpora import read_table, results, toy_rows, write_features, write_table
from running import ROOT

import phonvis

RELEASE = "c8f84a2"
GROUNDING = ["phon_gru", "word_gru", "word_sum", "phon_contrastive"]
NEURAL = [*GROUNDING, "nmt_time", "nmt_concept"]
MODELS = [*NEURAL, "smt", "segmental"]


def written_rows():
    """Text that today's rules read otherwise: ejectives, notes, elisions, and rows of one word."""
    rows = []
    for number, row in enumerate(toy_rows(150)):
        words = row["phones"].replace(" ", "").replace("k", "k’").split("|")
        text = (
            words[0] if number % 10 == 0 else " ".join(words).capitalize() + " [laughs]" * (number % 7 == 0)
        )
        translation = "l'" + row["concepts"]
        rows.append({"id": row["id"], "image": row["image"], "text": text, "translation": translation})
    return rows


def settings_and_output(model):
    """Neither table has splits, so they are drawn."""
    settings = {"data.language": "letters", "data.path": "unpictured.tsv"}
    if model in NEURAL:
        settings |= {"model.hidden": 16, "model.lr": 0.03, "trainer.max_epochs": 5, "callbacks.probes": None}
    if model in GROUNDING:
        settings |= {"data.path": "pictured.tsv", "data.features": "features.npz"}
    if model == "phon_contrastive":
        settings |= {"model.pieces": 1000, "model.joint": 16, "model.members": 2}
    return settings, "old.npz" if model in GROUNDING else "old.tsv"


@pytest.fixture(scope="module")
def home(tmp_path_factory, private_cache):
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "phonvis", "conf"], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy lacks commit {RELEASE}")
    with chdir(folder := tmp_path_factory.mktemp("format1")):
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall("release", filter="data")
        Path("release/conf").rename("release/phonvis/conf")
        write_table(rows := written_rows(), "pictured.tsv")
        write_table(rows, "unpictured.tsv", without=["image"])
        write_table(rows[:12], "new.tsv", without=["image"])
        write_features(toy_rows(150))
        orders = json.dumps({model: settings_and_output(model) for model in MODELS})
        subprocess.run(
            [sys.executable, ROOT / "tests/release_runs.py", orders],
            env=os.environ | {"PYTHONPATH": str(folder / "release")},
            check=True,
        )
    return folder


@pytest.mark.parametrize("model", MODELS)
def test_it_evaluates_and_resumes_with_the_same_figures(cli, home, model):
    whole, broken = home / model / "whole", home / model / "broken"
    figures = results(whole)
    assert len(figures) > 10 and not (broken / "results.json").exists()
    assert phonvis.evaluate(whole) | {"best_epoch": figures["best_epoch"]} == pytest.approx(figures, abs=1e-6)
    cli("train", f"resume={broken}")
    assert results(broken) == pytest.approx(figures, abs=1e-6)
    assert phonvis.evaluate(broken) == pytest.approx(phonvis.evaluate(whole), abs=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_it_predicts_the_same(cli, home, model):
    old = home / model / settings_and_output(model)[1]
    new = f"new{old.suffix}"
    cli("predict", f"checkpoint={home / model / 'whole'}", f"input={home / 'new.tsv'}", f"output={new}")
    if model in GROUNDING:
        np.testing.assert_allclose(np.load(new)["embeddings"], np.load(old)["embeddings"], atol=1e-6)
    else:
        columns = list(read_table(old)[0])
        assert [{key: row[key] for key in columns} for row in read_table(new)] == read_table(old)


@pytest.mark.parametrize("model", NEURAL)
def test_it_is_probed_with_the_same_figures(cli, home, model):
    run = home / model / "probed"
    before = results(run)
    assert any(key.startswith("probe/") and "untrained" in key for key in before)
    cli("probe", f"checkpoint={run}", "probes.boundaries.grid=[1]")
    assert results(run) == pytest.approx(before, abs=5e-3)


def test_all_go_into_one_report(cli, home):
    runs = [home / model / ("probed" if model in NEURAL else "whole") for model in MODELS]
    cli("report", *runs)
    page = (runs[0] / "report.html").read_text()
    assert f"{results(runs[0])['test/recall_at_10']:.3f}" in page
    assert f"{results(runs[-1])['all/segmentation/token_f1']:.3f}" in page
