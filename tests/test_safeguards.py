"""Ways to get a wrong number, or to lose work, with no error."""

import shutil
from pathlib import Path

import pytest
import yaml
from corpora import read_table, results, toy_rows, toy_settings, words, write_features, write_table
from pytorch_lightning import Callback

import phonvis
from phonvis.probes.base import Findings, Probe
from phonvis.probes.callback import ProbeCallback
from phonvis.probes.substrings import SubstringProbe
from phonvis.runs.folder import RunFolder
from phonvis.runs.sweep import group_runs


def train(folder="run", rows=None, callbacks=(), **more):
    settings = toy_settings(
        rows, **{"model__hidden": 16, "trainer__max_epochs": 2, "callbacks__probes": None} | more
    )
    return phonvis.train(folder, "word_sum", "table", settings, callbacks)


def rate(path, sign=1):
    pairs = [
        (a, b)
        for a in ("n a", "k w e", "i l e", "s o", "m t i")
        for b in ("m b w a", "p a k a", "t o t o", "b u z i", "r i w e")
    ]
    Path(path).write_text("".join(f"{a}\t{b}\t{sign * n}\n" for n, (a, b) in enumerate(pairs)))
    return path


def test_only_other_seeds_on_the_same_content_are_averaged(caplog):
    train("a")
    shutil.copytree("a", "copy")
    train("moved", seed=2, data__path=shutil.copy("corpus.tsv", "moved.tsv"))
    train("grown", toy_rows(300))
    first, second = group_runs([RunFolder(Path(name)) for name in ("a", "copy", "moved", "grown")])
    assert [run.path.name for run in first.runs] == ["a", "moved"] and "copy repeats a" in caplog.text
    assert first.label != second.label and "data.content=" in second.label


def test_models_that_got_other_backbones_by_default_are_labelled_with_them():
    train("a")
    runs = [RunFolder(Path("a")), RunFolder(Path(shutil.copytree("a", "b")))]
    for run, model, backbone in zip(runs, ("word_sum", "word_gru"), ("vgg16", "dinov2"), strict=True):
        config = run.read_config()
        config["model"]["name"] = model
        config["data"] |= {"features": None, "backbone": backbone}
        (run.path / "config.yaml").write_text(yaml.safe_dump(config))
    labels = [group.label for group in group_runs(runs)]
    assert labels == ["word_sum data.backbone=vgg16", "word_gru data.backbone=dinov2"]


def test_seeds_probed_with_other_ratings_are_not_pooled(cli):
    for seed, sign in ((1, 1), (2, -1)):
        train(f"run{seed}", seed=seed)
        phonvis.probe(f"run{seed}", rate(f"{seed}.tsv", sign))
    cli("report", "run1", "run2")
    similarity, substrings = (
        read_table(f"run1/report/word_sum_{name}.csv")[0] for name in ("word_similarity", "shared_substrings")
    )
    assert not any(name.endswith(" sd") for name in similarity) and "mean position sd" in substrings


def test_a_training_image_is_known_under_another_id_and_new_rows_are_all_test():
    train()
    rows = toy_rows()
    renamed = write_table(
        [row | {"id": f"new {row['id']}"} for row in rows], "renamed.tsv", without=["split"]
    )
    assert phonvis.evaluate("run", {"path": renamed}, "leak") == {}
    for without in ([], ["split"]):
        unseen = write_table([row for row in rows if row["split"] == "test"], "unseen.tsv", without=without)
        found = phonvis.evaluate("run", {"path": unseen}, f"fair{len(without)}")
        assert found["test/recall_at_5"] == results("run")["test/recall_at_5"]


def test_other_data_is_probed_with_the_runs_own_word_counts():
    train()
    own = phonvis.probe("run", rate("r.tsv"))
    other = phonvis.probe(
        "run", "r.tsv", data={"path": write_table(toy_rows(24), "few.tsv")}, output_dir="other"
    )
    assert (
        other["probe/similarity/layer_1/human_known/items"]
        == own["probe/similarity/layer_1/human_known/items"]
        == 25
    )


def test_probes_survive_a_resume_that_trains_nothing_and_remember_their_ratings(cli):
    train()
    phonvis.probe("run", rate("r.tsv"))
    before = results("run")
    cli("train", "resume=run", f"data.path={Path('corpus.tsv').rename('moved.tsv')}")
    assert "no lower limit" in cli("train", "resume=run", "trainer.max_epochs=1", status=1).err
    cli("probe", "checkpoint=run/checkpoints/best.ckpt")
    assert results("run") == before and "probe/similarity/layer_1/human/rho" in before
    Path("r.tsv").unlink()
    assert "are gone" in cli("probe", "checkpoint=run", status=1).err

    cli("evaluate", "checkpoint=run", "output_dir=apart")
    cli("train", "resume=run", "trainer.max_epochs=9", "model=word_sum", "model.hidden=16", "callbacks=none")
    assert not any(key.startswith("probe/") for key in results("run")) and not list(
        Path("run/tables").iterdir()
    )
    assert "another model" in cli("evaluate", "checkpoint=run", "output_dir=apart", status=1).err


class Faulty(Probe):
    def measure(self, encoder, material):
        raise ZeroDivisionError


class Undefined(Probe):
    def measure(self, encoder, material):
        return Findings({"layer_1/x": float("nan"), "layer_1/y": 1.0})


def test_a_failing_probe_costs_neither_the_epoch_nor_the_other_probes(caplog):
    train(callbacks=[ProbeCallback(probes={"faulty": Faulty()}, similarity=None, captions=40)])
    assert "training goes on without it" in caplog.text
    with pytest.raises(ZeroDivisionError):
        phonvis.probe("run", probes={"substrings": SubstringProbe(), "odd": Undefined(), "faulty": Faulty()})
    assert {"probe/substrings/layer_1/mean_position", "probe/odd/layer_1/y"} <= results("run").keys()


def test_two_jobs_never_share_a_folder(cli):
    class Second(Callback):
        def on_train_epoch_end(self, *_):
            assert "Another job" in cli("train", "resume=run", status=1).err

    assert train(callbacks=[Second()], trainer__max_epochs=1)["best_epoch"] == 1


def test_the_users_own_files_are_never_overwritten(cli):
    settings = toy_settings()
    Path("lexicon.tsv").write_text("mine")
    assert (
        "would overwrite"
        in cli("train", "model=smt", "data=table", *words(settings), "output_dir=.", status=1).err
    )
    phonvis.train("run", "smt", "table", settings)
    for output in ("corpus.tsv", "run/alignments.tsv"):
        new = write_table(toy_rows(2), "new.tsv")
        assert (
            "would overwrite"
            in cli("predict", "checkpoint=run", f"input={new}", f"output={output}", status=1).err
        )


def test_retrieval_from_pixels_never_shrinks_its_gallery_unsaid(caplog):
    settings = toy_settings()
    write_features(toy_rows()[:-12])
    figures = phonvis.train("run", "smt", "table", settings | {"trainer.max_epochs": 2})
    assert (
        "2 of 40 test rows have no image features" in caplog.text and "before it had converged" in caplog.text
    )
    assert "test/from_concepts/recall_at_1" in figures and not any("pixels" in key for key in figures)


def test_similarity_is_skipped_where_single_words_get_foreign_phones(caplog):
    rows = [row | {"text": f"the {row['concepts']}", "phones": row["phones"].upper()} for row in toy_rows()]
    phonvis.train(
        "run",
        data="table",
        settings=toy_settings(rows, model__hidden=8, trainer__max_epochs=1, data__language="en-gb"),
    )
    assert "phones that the model lacks" in caplog.text
    assert not any("similarity" in key for key in read_table("run/metrics.csv")[0])


def test_a_report_leaves_no_table_of_an_earlier_one(cli):
    train("a")
    train("b", model__lr=0.1)
    cli("report", "a", "b")
    Path("a/report/mine.tex").write_text("mine")
    assert Path("a/report/against_the_best.tex").exists()
    cli("report", "a")
    assert not Path("a/report/against_the_best.tex").exists() and Path("a/report/mine.tex").exists()


def test_scoring_again_keeps_a_table_that_the_user_has_edited(cli):
    phonvis.train("run", "smt", "table", toy_settings())
    own = Path("run/lexicon.tsv").read_text()
    Path("run/lexicon.tsv").write_text(edited := own.replace("dog", "hound"))
    assert "lexicon.tsv has been edited, and is kept" in cli("evaluate", "checkpoint=run").out
    assert Path("run/lexicon.tsv").read_text() == edited != own == Path("run/lexicon.new.tsv").read_text()
    assert [path.name for path in Path("run").glob("*.new.*")] == ["lexicon.new.tsv"]
