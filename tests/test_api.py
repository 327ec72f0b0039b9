"""The Python API, and `predict` for grounding models."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from corpora import SMALL_SCENES, load, read_table, results, write_table

import phonvis

TEXTS = ["a red star beside a blue box", "=1+1 big green ball"]


def test_embeddings_and_states_agree_with_predict(cli, trained):
    run = phonvis.load(folder := trained("phon_gru"))
    phones = run.transcribe(TEXTS)
    np.testing.assert_array_equal(run.embed(TEXTS), run.embed(phones=phones))
    np.testing.assert_array_equal(run.embed(TEXTS), run.embed(phones=[" ".join(row) for row in phones]))
    states = run.states(TEXTS, layer=2)
    assert [array.shape for array in states] == [(len(row) + 1, 32) for row in phones]
    cli(
        "predict",
        f"checkpoint={folder}",
        f"input={write_table([{'text': t} for t in TEXTS])}",
        "output=v.npz",
        "layer=2",
    )
    with np.load("v.npz") as saved:
        np.testing.assert_array_equal(saved["embeddings"], run.embed(TEXTS))
        np.testing.assert_array_equal(saved["states"][saved["offsets"][1] :], states[1])


def test_searching_the_test_images_gives_the_runs_recall(cli, trained):
    folder = trained("word_sum")
    data = load("scenes", scenes=SMALL_SCENES["data.scenes"])
    test = data.utterances("test")
    Path("gallery").mkdir()
    for name, path in data.image_files([u.source.image for u in test]).items():
        Path("gallery", name).write_bytes(path.read_bytes())
    found = phonvis.load(folder).search([u.source.text for u in test], gallery="gallery")
    hits = [
        u.source.image in [match.image for match in matches] for u, matches in zip(test, found, strict=True)
    ]
    assert np.mean(hits) == pytest.approx(results(folder)["test/recall_at_5"])
    cli(
        "predict",
        f"checkpoint={folder}",
        f"input={write_table([{'text': test[0].source.text}, {'text': TEXTS[1]}])}",
        "gallery=gallery",
        "output=top.csv",
    )
    written = read_table("top.csv")
    assert [row["image"] for row in written[:5]] == [match.image for match in found[0]]
    assert written[5]["utterance"] == "'" + TEXTS[1]


def test_misuse_is_explained(trained):
    run = phonvis.load(trained("phon_gru"))
    calls = {
        "Give a list": lambda: run.embed("a dog"),
        "layers are 1 to 2": lambda: run.states(TEXTS, layer=0),
        "cannot do this": lambda: run.segment(TEXTS),
        "has no phones": lambda: run.embed(["..."]),
        "unknown to the model": lambda: run.embed(phones=["AH0 D AO1 G"] * 5),
        "Did you mean model.layers": lambda: phonvis.train("x", settings={"model.layer": 1}),
    }
    for message, call in calls.items():
        with pytest.raises(phonvis.UserError, match=message):
            call()


def test_a_run_works_without_its_corpus(trained):
    words = f"phonvis.load({str(trained('smt'))!r}).segment(['a star'], translations=['Star!'])"
    code = f"import phonvis; print({words})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith(")]]\n")
