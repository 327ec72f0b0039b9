"""Probing each checkpoint of a run."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import torch
from corpora import read_table, results, toy_rows, toy_settings
from running import wandb_records

import phonvis
from phonvis.probes.base import Findings, Probe
from phonvis.report import figures, setting_figures
from phonvis.runs import checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.runs.sweep import group_runs

STEPS = [0, 2, 4, 6, 8]
QUICK = ["probes=[boundaries]", "probes.boundaries.grid=[1]", "probes.boundaries.ngrams=[2]"]


def train(folder, **more):
    """Two epochs of four steps, validated twice in each."""
    settings = toy_settings(toy_rows(360), model__hidden=16, model__layers=2, model__lr=0.03, **more)
    steps = {"trainer.max_epochs": 2, "+trainer.val_check_interval": 2, "checkpoints": "all"}
    phonvis.train(folder, "phon_gru", "table", steps | settings | {"probes": ["substrings"]})


@pytest.fixture(scope="module")
def original(tmp_path_factory, private_cache):
    with chdir(folder := tmp_path_factory.mktemp("steps")):
        train("run")
    return folder / "run"


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def test_each_step_has_the_figures_of_its_checkpoint_probed_alone(cli, run):
    before = (run / "results.json").read_bytes()
    assert (
        "Word boundaries over training"
        in cli("probe", f"checkpoint={run}/checkpoints", *QUICK, "wandb=true").out
    )
    assert (run / "results.json").read_bytes() == before and not RunFolder(run).read_probes()
    rows = {
        (row["step"], row["system"]): row for row in read_table(run / "tables/boundaries_over_training.csv")
    }
    layers = [(str(step), f"layer_{layer}") for step in STEPS for layer in (1, 2)]
    assert list(rows) == [*layers, ("", "majority"), ("", "ngram_2")]

    cli("probe", f"checkpoint={RunFolder(run).step_checkpoint(4)}", *QUICK, "output_dir=alone")
    systems = {("4", "layer_2"): "layer_2", ("0", "layer_1"): "untrained/layer_1", ("", "ngram_2"): "ngram_2"}
    for place, system in systems.items():
        for measure in ("accuracy", "recall_low", "items"):
            assert float(rows[place][measure]) == results("alone")[f"probe/boundaries/{system}/{measure}"]

    key, records = "over_training/boundaries/layer_2/accuracy", wandb_records(run)
    history = [
        {i.key or "/".join(i.nested_key): json.loads(i.value_json) for i in r.history.item} for r in records
    ]
    curve = [(row["step"], row[key]) for row in history if key in row]
    assert curve == [(step, float(rows[str(step), "layer_2"]["accuracy"])) for step in STEPS]
    assert {record.metric.step_metric for record in records if record.metric.name == key} == {"step"}

    cli("report", run)
    assert 'alt="boundaries over training"' in (run / "report.html").read_text()
    assert (run / "figures/boundaries_over_training.png").is_file()


CALLS = []


class Weights(Probe):
    """Gives the sum of the encoder's weights, and notes each call."""

    fatal_call = None

    def __init__(self, scale=1):
        self.scale = scale

    def measure(self, encoder, material):
        if len(CALLS) == self.fatal_call:
            raise KeyboardInterrupt
        CALLS.append("measure")
        return Findings({"layer_1/sum": self.scale * total(encoder)})

    def baselines(self, material):
        CALLS.append("baselines")
        return {"zero/sum": 0.0}


def total(encoder):
    return sum(weight.sum().item() for weight in encoder.parameters())


def probe(run, **settings):
    CALLS.clear()
    return phonvis.probe(run / "checkpoints", probes={"weights": Weights(**settings)})


def test_it_goes_on_after_a_kill_and_redoes_only_what_has_changed(run, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Weights, "fatal_call", 4)
        probe(run)
    assert CALLS == ["measure", "baselines", "measure", "measure"]
    found = probe(run)
    assert CALLS == ["measure"] * 2
    saved = [checkpoint.load(path) for path in RunFolder(run).step_checkpoints()]
    sums = [total(model.encoder) for model in (saved[0].untrained(), *(one.model for one in saved))]
    assert found == {
        f"step_{n}/probe/weights/layer_1/sum": value for n, value in zip(STEPS, sums, strict=True)
    }

    content = torch.load(saved[1].path)
    content["state_dict"]["encoder.layers.0.initial"] += 1
    torch.save(content, saved[1].path)
    assert probe(run)["step_4/probe/weights/layer_1/sum"] == pytest.approx(sums[2] + 16) and CALLS == [
        "measure"
    ]
    assert probe(run, scale=2)["step_8/probe/weights/layer_1/sum"] == 2 * sums[-1] and len(CALLS) == 6


def test_a_run_that_began_from_anothers_weights_has_no_step_0(run):
    train("later", init=run, trainer__max_epochs=1)
    assert [key.partition("/")[0] for key in probe(Path("later"))] == ["step_2", "step_4"]
    systems = [
        row["system"] for row in read_table("later/tables/weights_over_training.csv") if not row["step"]
    ]
    assert systems == ["zero", "untrained/layer_1"]
    train("other", seed=2, trainer__max_epochs=1)
    shutil.copy(RunFolder(run).step_checkpoint(8), "other/checkpoints")
    with pytest.raises(phonvis.UserError, match=r"step_00000008.ckpt is of another run"):
        probe(Path("other"))


def test_a_run_with_no_step_checkpoints_is_told_how_to_get_them(cli, run):
    for path in RunFolder(run).step_checkpoints():
        path.unlink()
    assert "checkpoints=all" in cli("probe", f"checkpoint={run}/checkpoints", status=1).err


def test_curves_are_over_steps_where_an_epoch_has_several_validations(run):
    folder = RunFolder(run)
    curves = setting_figures.learning_curves(group_runs([folder]))
    drawn = figures.draw(folder, results(run)) | {table.name: figure for table, figure in curves}
    for name in ("substrings_by_epoch", "validation_loss"):
        axes = drawn[name].axes[0]
        assert axes.get_xlabel() == "step" and list(axes.lines[0].get_xdata()) == STEPS[1:]
