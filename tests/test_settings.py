"""Optimisers, loggers, searches, and keys that nothing reads."""

import json
import math
from pathlib import Path

import hydra
import pytest
import torch
import wandb
import yaml
from corpora import read_table, results, toy_rows, words, write_table
from pytorch_lightning import Callback
from running import command, toy, wandb_records
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import phonvis
from phonvis.data.schema import Needs
from phonvis.models.base import GradientModel
from phonvis.runs.folder import RunFolder
from phonvis.runs.history import read_history
from phonvis.tasks.objective import objective

QUICK = ["trainer.max_epochs=1", "output_dir=run"]


def config_of(run):
    return yaml.safe_load(Path(run, "config.yaml").read_text())


class Rates(Callback):
    def __init__(self):
        self.rates = []

    def on_before_optimizer_step(self, trainer, model, optimiser):
        self.optimiser = optimiser
        self.rates.append(optimiser.param_groups[0]["lr"])


@pytest.mark.parametrize(
    ("name", "kind"), [("adam", torch.optim.Adam), ("adamw", torch.optim.AdamW), ("sgd", torch.optim.SGD)]
)
def test_the_optimiser_its_decay_and_a_cosine_schedule(name, kind):
    chosen = {"optimizer": name, "optimizer.weight_decay": 0.25, "scheduler": "cosine"}
    phonvis.train("run", "word_sum", "table", toy(callbacks="none") | chosen, [seen := Rates()])
    assert type(seen.optimiser) is kind and seen.optimiser.param_groups[0]["weight_decay"] == 0.25
    assert seen.rates == pytest.approx([0.01 * (1 + math.cos(math.pi * step / 9)) / 2 for step in range(9)])


@pytest.mark.parametrize(("fit_on", "key"), [("train", "val/loss"), ("all", "train/loss")])
def test_plateau_halves_the_rate_after_each_epoch_that_gains_nothing(fit_on, key):
    settings = toy(
        callbacks="none", scheduler="plateau", model__lr=1.0, trainer__max_epochs=24, data__fit_on=fit_on
    )
    phonvis.train(
        "run",
        "word_sum",
        "table",
        settings | {"data.batch_size": 500, "model.loss": "infonce", "model.joint": 4},
        [seen := Rates()],
    )
    losses = [row[key] for row in read_history(Path("run/metrics.csv")) if key in row]
    failures = [loss >= min(losses[:epoch], default=math.inf) for epoch, loss in enumerate(losses)]
    assert any(failures[:-1]) and seen.rates == [1 / 2 ** sum(failures[:epoch]) for epoch in range(24)]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (
            "train +checkpoint=x",
            "checkpoint is not a setting: nothing reads it. Did you mean resume or init?",
        ),
        ("train +lr=0.5", "Did you mean model.lr?"),
        ("train +optimizer=sgd", "Leave out the plus"),
        ("train +optimizer.lr=0.5", "Write model.lr"),
        ("train +data.small.size=3", "nothing reads it"),
        ("train +mine.a=8 +mine.b=8 model.hidden=${mine.a}", "mine.b is not a setting"),
        ("train model=smt optimizer=sgd", "not trained by gradients"),
        ("train model=smt scheduler=cosine", "not trained by gradients"),
        ("train +scheduler.warmup_steps=5", "scheduler=none has no settings"),
        ("train scheduler=cosine trainer.max_epochs=-1", "needs the run's length"),
        ("train model=phon_contrastive optimizer=adam model.weight_decay=5", "Write optimizer.weight_decay"),
        ("train ~seed", "seed cannot be left out"),
        ("train checkpoints=some", "choose best or all"),
        ("train objective=test/recall_at_10", "chosen on validation rows"),
        ("train +trainer.overfit_batches=2", "Use data.fraction"),
        ("train +trainer.num_nodes=2", "torchrun or srun"),
        ("train logger=csv +logger.colour=red", "colour"),
        ("train data.boundaries=given", "no use for them"),
        ("train model=word_sum data.noise=0.1", "reads words"),
        ("evaluate checkpoint=x +lr=0.5", "nothing reads it"),
        ("probe checkpoint=x +trainer.devices=2", "reads only accelerator"),
    ],
)
def test_a_key_that_nothing_reads_is_an_error(cli, typed, message):
    error = cli(*typed.split(), status=1).err
    assert message in error and error.count("\n") == 1 and not list(Path().iterdir())


def test_a_bad_optimiser_leaves_the_folder_free(cli):
    assert "colour" in cli(*command(), "+optimizer.colour=red", *QUICK, status=1).err
    cli(*command(), "logger=none", *QUICK)


def test_a_key_that_only_an_interpolation_reads_is_fine(cli):
    added = ["+width=6", "+model.rate=0.02", "model.hidden=${width}", "model.lr=${.rate}"]
    cli(*command(), *added, "logger=none", *QUICK)
    assert (config_of("run")["model"]["hidden"], config_of("run")["model"]["lr"]) == (6, 0.02)


def test_the_api_refuses_what_it_would_not_read_and_resumes_when_told_to():
    phonvis.train("run", "word_sum", "table", toy(trainer__max_epochs=1))
    for settings, message in [
        ({"resume": "run"}, "own folder"),
        ({"+lr": 0.5}, "nothing reads it"),
        ({"+optimizer": "sgd"}, "Leave out the plus"),
        ({"logger.project": "x"}, "there is none"),
    ]:
        with pytest.raises(phonvis.UserError, match=message):
            phonvis.train("other", "word_sum", "table", toy(trainer__max_epochs=1) | settings)
    phonvis.train("run", "word_sum", "table", toy(trainer__max_epochs=2) | {"resume": "run"})
    assert torch.load("run/checkpoints/last.ckpt", weights_only=True)["epoch"] == 1


def test_the_api_takes_an_experiment_and_works_inside_another_hydra_application():
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/narrow.yaml").write_text(
        "# @package _global_\ndefaults: [override /model: word_sum, override /optimizer: sgd]\nseed: 7\n"
    )
    Path("mine/own.yaml").write_text("answer: 42\n")
    with hydra.initialize_config_dir(str(Path("mine").absolute()), version_base="1.3"):
        phonvis.train("run", data="table", settings=toy(), experiment="narrow", config_dir="mine")
        assert hydra.compose("own").answer == 42
    config = config_of("run")
    assert (config["seed"], config["model"]["name"], config["optimizer"]["momentum"]) == (7, "word_sum", 0.9)


def test_tensorboard_gets_the_settings_and_the_curves(cli):
    cli(*command(), "logger=tensorboard", *QUICK)
    cli("train", "resume=run", "trainer.max_epochs=2")
    events = EventAccumulator("run/tensorboard").Reload()
    assert [event.step for event in events.Scalars("val/loss")] == [3, 6]
    assert events.Scalars("test/recall_at_5")[-1].value == pytest.approx(results("run")["test/recall_at_5"])
    assert yaml.safe_load(Path("run/tensorboard/hparams.yaml").read_text())["model"]["hidden"] == 16
    assert not Path("run/wandb").exists()


def test_csv_and_none(cli):
    cli(*command(), "logger=csv", *QUICK)
    assert any(row["test/recall_at_5"] for row in read_table("run/csv/version_0/metrics.csv"))
    assert "hidden: 16" in Path("run/csv/version_0/hparams.yaml").read_text()
    cli(*command(), "logger=none", "trainer.max_epochs=1", "output_dir=bare")
    assert read_table("bare/metrics.csv") == read_table("run/metrics.csv") and not Path("bare/wandb").exists()


def started(run):
    return [record.run for record in wandb_records(run) if record.run.run_id]


def test_wandbs_variables_win_over_our_defaults(cli, monkeypatch):
    monkeypatch.setenv("WANDB_PROJECT", "theirs")
    cli(*command(), *QUICK)
    assert started("run")[0].project == "theirs"
    monkeypatch.setenv("WANDB_MODE", "disabled")
    shown = cli(*command(), "trainer.max_epochs=1", "output_dir=off").out
    assert "W&B" not in shown and not list(Path("off").glob("wandb/*run*")) and results("off")


def test_an_offline_resume_is_marked_as_one(cli, monkeypatch):
    asked, init = [], wandb.init
    monkeypatch.setattr(wandb, "init", lambda **given: asked.append(run := init(**given)) or run)
    cli(*command(), *QUICK)
    cli("train", "resume=run", "trainer.max_epochs=2")
    assert [(run.id, run.settings.resume) for run in asked] == [(asked[0].id, "allow")] * 2


def test_a_wandb_agents_arguments_and_its_id(cli, monkeypatch):
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setenv("WANDB_RUN_ID", "trial7")
    given = ["--model=word_sum", "--data=table", *(f"--{word}" for word in words(toy()))]
    given += ["--similarity=None", "--trainer={'val_check_interval': 2}", "--optimizer=adamw"]

    def preempt(trainer, *args):
        if trainer.global_step == 5:
            raise SystemExit(143)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("phonvis.tasks.exact.StepOnPlateau.on_train_batch_end", lambda _, *a: preempt(*a))
        cli("train", *given)
    assert "goes on where it stopped" in cli("train", *given).out
    run = Path("outputs/wandb_trial7")
    assert {one.run_id for one in started(run)} == {config_of(run)["run"]["id"]} == {"trial7"}
    assert [row["step"] for row in read_history(run / "metrics.csv") if "val/loss" in row] == [2, 4, 6, 8, 9]


def test_optuna_finds_the_best_validation_figure(cli):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "hydra.sweeper.sampler.seed=1", "-m"]
    fixed = [word for word in command() if not word.startswith("model.lr")]
    shown = cli(*fixed, "model.lr=tag(log, interval(1e-5, 0.1))", "logger=none", *search, *QUICK).out
    found = yaml.safe_load(Path("run/optimization_results.yaml").read_text())
    figures = [results(f"run/{job}")["val/recall_at_5"] for job in range(3)]
    assert found["best_value"] == max(figures) > min(figures) and "The search's best is model.lr=" in shown
    wrong = cli(*command(), "seed=1,2", "objective=val/loss", *search, "output_dir=s", status=1).err
    assert "Add hydra.sweeper.direction=minimize" in wrong


def test_an_nmt_job_returns_its_validation_loss_where_there_is_no_gold():
    rows = [row | {"gold": "", "phones": row["phones"].replace("| ", "")} for row in toy_rows(60)]
    phonvis.train("run", "nmt_concept", "table", toy("nmt_concept", rows=rows, callbacks="none"))
    losses = [row["val/loss"] for row in read_history(Path("run/metrics.csv")) if "val/loss" in row]
    assert objective(RunFolder(Path("run")), None, "minimize") == min(losses)
    assert "val/loss" not in json.loads(Path("run/results.json").read_text())


class Unscored(GradientModel):
    def __init__(self, schema, **settings):
        raise AssertionError("A model is not built to learn what it needs.")


def test_a_model_says_how_it_is_scored_and_what_it_needs_before_it_is_built(monkeypatch):
    settings = {"data.path": write_table(toy_rows(), without=["image"])}
    with pytest.raises(phonvis.UserError, match="Unscored does not say how it is scored"):
        phonvis.train("run", Unscored, "table", settings)
    monkeypatch.setattr(Unscored, "scored_by", ("validation",))
    monkeypatch.setattr(Unscored, "needs", Needs(features=True))
    with pytest.raises(phonvis.UserError, match="learns from images"):
        phonvis.train("run", Unscored, "table", settings)
