"""Run folders, sweeps and W&B, from the command line."""

import os
import statistics
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml
from corpora import SCENES, read_table, results, toy_rows, write_features, write_table
from running import command, logged, toy, wandb_records

import phonvis
from phonvis.runs.history import read_history


def test_a_sweep_gives_each_job_its_own_wandb_run_and_ends_with_a_summary(cli):
    shown = cli(
        "train",
        "model.layers=1,2",
        "-m",
        "seed=0,1",
        *SCENES,
        "model.hidden=16",
        "trainer.max_epochs=1",
        "output_dir=s",
    )
    runs = [[record.run for record in wandb_records(f"s/{job}") if record.run.run_id] for job in range(4)]
    assert len({run.run_id for job in runs for run in job}) == 4
    assert len({job[0].run_group for job in runs}) == 1 and runs[3][0].display_name.startswith(
        "phon_gru layers=2 seed=1"
    )
    assert {
        "val/recall_at_10",
        "test/recall_at_10",
        "best/val/loss",
        "probe/boundaries/layer_2/accuracy",
    } <= logged("s/3")
    assert {key.partition("/")[0] for key in logged("s/3")} >= {"tables", "figures"}
    assert set(read_table("s/3/metrics.csv")[0]) <= logged("s/3")
    first, second = read_table("s/summary.csv")
    recalls = [results(f"s/{job}")["test/recall_at_10"] for job in (2, 3)]
    assert (first["model.layers"], second["model.layers"], second["runs"]) == ("1", "2", "2")
    assert float(second["test/recall_at_10 sd"]) == pytest.approx(statistics.stdev(recalls))
    assert f"{statistics.mean(recalls):.3f} ± {statistics.stdev(recalls):.3f}" in shown.out
    assert "synthetic" in shown.out and "near chance" in shown.out and not shown.err

    probed = cli("probe", "checkpoint=s", "probes=[substrings]")
    assert probed.out.count("Mean ± sd over 2 runs") == 2
    assert float(read_table("s/summary.csv")[1]["probe/substrings/layer_2/mean_position mean"]) > 0


@pytest.mark.parametrize("examples", [False, True])
def test_the_corpus_goes_to_wandb_only_on_request(cli, examples):
    cli(*command("smt"), "output_dir=run", f"logger.examples={examples}")
    media = {key.split("/")[1] for key in logged("run") if key.startswith(("tables/", "figures/"))}
    assert media >= {"word_lengths", "word_discovery"}
    assert media & {"heat_maps", "roc", "lexicon"} == ({"heat_maps", "roc", "lexicon"} if examples else set())


def test_a_failed_job_is_reported_and_the_others_go_on(cli):
    shown = cli(*command(model__hidden="-1,8"), "-m", "output_dir=s", status=1)
    assert "model.hidden=-1" in shown.err
    assert Path("s/1/results.json").exists() and len(read_table("s/summary.csv")) == 1


def test_the_seed_decides_the_results_and_the_api_agrees(cli):
    cli(*command(), "output_dir=a", "seed=0")
    phonvis.train("b", "word_sum", "table", toy(seed=0))
    phonvis.train("c", "word_sum", "table", toy(seed=1))
    assert (
        Path("a/results.json").read_text()
        == Path("b/results.json").read_text()
        != Path("c/results.json").read_text()
    )


def test_evaluate_reproduces_the_figures_and_notices_other_data(cli):
    phonvis.train("run (é)=1", "word_sum", "table", toy())
    before = results("run (é)=1")
    assert f"{before['test/recall_at_5']:.3f}" in cli("evaluate", "checkpoint=run (é)=1").out
    assert results("run (é)=1") == before

    Path("corpus.tsv").rename("moved.tsv")
    cli("evaluate", "checkpoint=run (é)=1/checkpoints/best.ckpt", "data.path=moved.tsv")
    write_table(toy_rows()[:-6])
    for task in ("evaluate", "probe"):
        assert "The data has changed" in cli(task, "checkpoint=run (é)=1", status=1).err
    cli("evaluate", "checkpoint=run (é)=1", "output_dir=other")
    assert results("other")["test/gallery_size"] == 39 and results("run (é)=1") == before


def test_awkward_paths_need_only_the_shells_quoting_and_the_corpus_is_not_written_to(cli, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    folder = Path("données (2), [a=b] ${x}")
    folder.mkdir()
    files = write_table(toy_rows(), folder / "é 1.tsv"), write_features(toy_rows(), folder / "f.npz")
    before = {path: path.stat().st_mtime_ns for path in (folder, *files)}
    paths = (
        f"data.{key}=~/{folder / file.name}" for key, file in zip(("path", "features"), files, strict=True)
    )
    cli(*command(trainer__max_epochs=1), *paths, "output_dir=~/mes résultats [1]", "-m", "seed=1,2")
    cli("evaluate", "checkpoint=~/mes résultats [1]/1")
    assert results("mes résultats [1]/1")["test/gallery_size"] == 40
    assert {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())} == {
        path if path == folder else folder / path.name: time for path, time in before.items()
    }


def test_rows_that_were_fitted_on_get_no_retrieval_figures():
    figures = phonvis.train("run", "word_sum", "table", toy(data__fit_on="train_val"))
    assert "test/recall_at_1" in figures and "val/recall_at_1" not in figures
    relabelled = write_table([row | {"split": "test"} for row in toy_rows()], "all.tsv")
    assert phonvis.evaluate("run", {"path": relabelled}, "other") == {}


def test_the_best_epoch_is_picked_by_validation_recall_at_5():
    figures = phonvis.train("run", "word_sum", "table", toy(trainer__max_epochs=12, model__lr=0.1))
    curve = [
        row["val/recall_at_5"] for row in read_history(Path("run/metrics.csv")) if "val/recall_at_5" in row
    ]
    assert figures["best_epoch"] == curve.index(max(curve)) + 1 < 12
    assert figures["val/recall_at_5"] == max(curve)
    assert torch.load("run/checkpoints/last.ckpt", weights_only=True)["epoch"] == 11


def test_launches_in_the_same_second_get_their_own_folders(cli, monkeypatch):
    monkeypatch.setattr("phonvis.cli.launch.time", SimpleNamespace(strftime=lambda _: "noon"))
    for _ in range(2):
        cli(*command(trainer__max_steps=1))
    assert len(list(Path("outputs").glob("noon*/results.json"))) == 2


def test_a_run_is_never_overwritten(cli):
    cli(*command(trainer__max_steps=1), "output_dir=run")
    before = {path: path.read_bytes() for path in Path("run").glob("*.*")}
    for sweep in ([], ["-m", "seed=1,2"]):
        assert "already holds a run" in cli(*command(), "output_dir=run", *sweep, status=1).err
    assert {path: path.read_bytes() for path in Path("run").glob("*.*")} == before


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_someone_elses_run_names_no_code_that_runs(cli):
    phonvis.train("run", "word_sum", "table", toy())
    content = torch.load("run/checkpoints/best.ckpt", weights_only=True)
    changes = {
        "is not a phonvis checkpoint": {"seed": Payload()},
        "No installed package has 'os:mkdir'": {"model": {"name": "os:mkdir"}},
        "has format 99": {"format": 99},
    }
    for message, change in changes.items():
        torch.save(content | {"phonvis": content["phonvis"] | change}, "other.ckpt")
        assert message in cli("evaluate", "checkpoint=other.ckpt", status=1).err
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    config["callbacks"]["mine"] = {"_target_": "os.mkdir", "path": "ran"}
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    assert "If you trust it" in cli("train", "resume=run", "trainer.max_epochs=9", status=1).err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("train model.layer=2", "Did you mean model.layers?"),
        ("train model=phon_grv", "Did you mean phon_gru?"),
        ("train model.layers=1,2", "Add -m"),
        ("train model.layers=two", "model.layers=two"),
        ("train +model.size=3", "model.size is not a setting"),
        ("train data=flickr8k", "data.path is needed"),
        ("train data=flickr8k data.path=nowhere", "no such file or folder"),
        ("train model=smt trainer.devices=2", "one process"),
        ("train similarity=nowhere", "Cannot read"),
        ("train seed=-1", "seed=-1"),
        ("train ~logger", "logger cannot be left out"),
        ("train output_dir=null", "output_dir cannot be null"),
        ("train trainer.log_every_n_steps=0", "above 0"),
        ("train +callbacks.x=1", "not a Lightning Callback"),
        ("train model=smt data.concepts=none", "Try model=segmental"),
        ("evaluate checkpoint=null", "checkpoint cannot"),
        ("evaluate", "checkpoint is needed"),
        ("probe checkpoint=nowhere", "no such checkpoint"),
        ("report nowhere", "neither a run folder"),
        ("trian", "Did you mean train?"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(cli, typed, message):
    error = cli(*typed.split(), status=1).err
    assert message in error and error.count("\n") == 1
    assert not list(Path().iterdir())


def test_a_key_that_one_swept_model_lacks_is_explained(cli):
    assert (
        "model=word_sum does not have it"
        in cli("train", "model=phon_gru,word_sum", "model.layers=1", "-m", status=1).err
    )


def test_prepare_shows_the_corpus_and_saves_its_features(cli):
    shown = cli("prepare", *SCENES, "output=f.npz").out
    assert "phones: " in shown and shown.count("\n  phones") == 3 and "640" in shown
    assert "scene-0.png" in phonvis.data.images.features.read_npz(Path("f.npz")).rows


def test_importing_and_help_load_nothing_slow():
    code = "import sys, phonvis.cli.main as m; m.main(['--help']);"
    code += "print({'torch', 'hydra', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")
