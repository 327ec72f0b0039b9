"""Validating, stopping and resuming in the middle of an epoch."""

from pathlib import Path

import pytest
import torch
from corpora import results
from pytorch_lightning import Callback
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from running import command, toy, weights

import phonvis
from phonvis.runs import checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.runs.history import read_history
from phonvis.runs.sweep import group_runs

# 160 training rows make ten batches.
SMALL = {"data__batch_size": 16, "trainer__max_epochs": 2, "callbacks__probes": None}
CONTRASTIVE = {"model__pieces": 1000, "model__joint": 8, "model__members": 2}
EVERY_3 = {"trainer.val_check_interval": 3}


class Interrupt(Callback):
    def __init__(self, batch):
        self.batch = batch

    def on_train_batch_start(self, trainer, *args):
        if trainer.fit_loop.total_batch_idx == self.batch:
            raise ZeroDivisionError


def assert_same_run(first, second):
    assert results(first) == results(second)
    for name in ("best", "last"):
        pair = (weights(f"{run}/checkpoints/{name}.ckpt") for run in (first, second))
        torch.testing.assert_close(*pair, atol=0, rtol=0)


def history(run, key):
    return [(row["step"], row[key]) for row in read_history(Path(run, "metrics.csv")) if key in row]


@pytest.mark.parametrize(
    ("model", "more", "batch"),
    [
        ("phon_contrastive", CONTRASTIVE, 14),  # Dropout, a schedule, and sums over the epoch so far.
        ("nmt_concept", {"model__lr": 0.3, "trainer__max_epochs": 3}, 19),  # A rate that halves.
        ("word_sum", {"model__loss": "infonce", "trainer__accumulate_grad_batches": 2}, 4),
        ("phon_gru", {"model__hidden": 128, "trainer__accumulate_grad_batches": 2}, 4),  # The numba kernels.
        ("word_sum", {"data__fit_on": "all"}, 8),
        ("word_sum", {"trainer__max_steps": 17}, 11),  # From the end of an epoch.
    ],
)
def test_a_run_resumes_exactly_from_a_step(model, more, batch):
    settings = toy(model, **SMALL | more) | EVERY_3
    phonvis.train("whole", model, "table", settings)
    with pytest.raises(ZeroDivisionError):
        phonvis.train("broken", model, "table", settings, [Interrupt(batch)])
    saved = torch.load("broken/checkpoints/last.ckpt", weights_only=True)["global_step"]
    assert saved * more.get("trainer__accumulate_grad_batches", 1) >= batch - 3
    phonvis.resume("broken")
    assert_same_run("whole", "broken")
    assert read_history(Path("broken/metrics.csv")) == read_history(Path("whole/metrics.csv"))


@pytest.mark.parametrize("interval", [{}, EVERY_3, {"trainer.check_val_every_n_epoch": 2}])
def test_a_run_that_max_steps_stopped_goes_on_as_if_it_had_not(interval):
    settings = toy("nmt_concept", **SMALL, model__lr=0.3) | interval
    phonvis.train("whole", "nmt_concept", "table", settings)
    phonvis.train("short", "nmt_concept", "table", settings | {"trainer.max_steps": 4})
    phonvis.resume("short", {"trainer.max_steps": 10})
    phonvis.resume("short", {"trainer.max_steps": -1})
    assert_same_run("whole", "short")


def test_the_best_at_a_stop_gives_way_to_the_best_on_schedule():
    class Rate(Callback):
        def on_validation_batch_end(self, trainer, model, *args):
            model.figures["val/recall_at_5"] = {3: 0.5, 4: 0.9}.get(trainer.global_step, 0.1)

    def best_step():
        return torch.load("run/checkpoints/best.ckpt", weights_only=True)["global_step"]

    phonvis.train("run", "word_sum", "table", toy(**SMALL, trainer__max_steps=4) | EVERY_3, [Rate()])
    assert best_step() == 4
    phonvis.resume("run", {"trainer.max_steps": -1}, [Rate()])
    assert best_step() == 3


def test_max_time_stops_a_run_and_each_resume_has_the_whole_of_it(cli):
    phonvis.train("whole", "word_sum", "table", toy(**SMALL))
    shown = cli(*command(), "+trainer.max_time=00:00:00:00", "logger=none", "output_dir=run", status=1)
    assert "no time for a step" in shown.err

    class Late(Callback):
        def on_train_batch_start(self, trainer, *args):
            (timer,) = (c for c in trainer.callbacks if hasattr(c, "time_remaining"))
            timer._offset += 100 * (trainer.global_step == 12)

    phonvis.train("timed", "word_sum", "table", toy(**SMALL, trainer__max_time="00:00:01:00"), [Late()])
    assert "max_time stopped the run after 13 steps" in Path("timed/config.yaml").read_text()
    phonvis.train("other_seed", "word_sum", "table", toy(**SMALL, seed=2))
    seeds = [RunFolder(Path(name)) for name in ("timed", "other_seed")]
    assert len(group_runs(seeds)) == 2
    cli("train", "resume=timed")
    assert len(group_runs(seeds)) == 1
    assert_same_run("whole", "timed")
    assert "max_time stopped" not in Path("timed/config.yaml").read_text()
    assert "is finished" in cli("train", "resume=timed").out


def test_validation_probes_and_checkpoints_come_every_n_steps_and_change_nothing():
    settings = toy("phon_gru", data__batch_size=16, trainer__max_epochs=2, model__layers=1)
    phonvis.train("plain", "phon_gru", "table", settings | {"callbacks": "none"})
    every = {"trainer.val_check_interval": 12, "checkpoints": "all", "trainer.num_sanity_val_steps": 1}
    phonvis.train("run", "phon_gru", "table", settings | every)
    for key in ("val/loss", "probe/substrings/layer_1/mean_position"):
        assert [step for step, _ in history("run", key)] == [12, 20]
    assert sorted(path.name for path in Path("run/checkpoints").glob("step*")) == [
        "step_00000012.ckpt",
        "step_00000020.ckpt",
    ]
    assert history("run", "train/loss") == history("plain", "train/loss")


@pytest.mark.parametrize("bare", [False, True])
def test_lightnings_own_checkpoints_open_as_ours_do(bare):
    keeper = ModelCheckpoint(monitor="val/loss", save_top_k=2, save_last=True, save_weights_only=bare)
    phonvis.train("run", "word_sum", "table", toy(), [keeper])
    assert len(list(Path("run/checkpoints/lightning").iterdir())) == 3
    assert checkpoint.load(Path(keeper.best_model_path)).folder.path == Path("run").absolute()
    scored = phonvis.evaluate(keeper.best_model_path, output_dir="scored")
    assert scored["val/loss"] == pytest.approx(min(loss for _, loss in history("run", "val/loss")))


def test_early_stopping_says_why(caplog):
    stop = EarlyStopping("val/loss", min_delta=9, patience=1)
    phonvis.train("run", "word_sum", "table", toy(trainer__max_epochs=9), [stop])
    assert "Stopped early. Monitored metric val/loss did not improve in the last 1" in caplog.text
    assert len(history("run", "val/loss")) == 2


@pytest.mark.parametrize(
    "key",
    ["fast_dev_run=true", "gradient_clip_val=0.5", "limit_val_batches=0", "enable_model_summary=true"],
)
def test_a_trainer_argument_that_gives_no_wrong_result_is_taken(cli, key):
    cli(*command(trainer__max_epochs=1), f"+trainer.{key}", "logger=none", "output_dir=run")
    assert "test/recall_at_5" in results("run")


def test_gradient_clip_val_takes_the_place_of_clip_norm():
    for name, more in {
        "a": {"model__clip_norm": 1e-3},
        "b": {"trainer__gradient_clip_val": 1e-3},
        "c": {},
    }.items():
        phonvis.train(name, "word_sum", "table", toy(**SMALL, **more) | {"optimizer": "sgd"})
    assert results("a") == results("b") != results("c")


def test_a_resume_changes_only_the_keys_that_are_typed_and_respects_an_early_stop(cli):
    stop = {"_target_": "pytorch_lightning.callbacks.EarlyStopping", "monitor": "val/loss", "min_delta": 9}
    settings = toy(trainer__max_epochs=9) | {
        "+callbacks.stop": stop | {"patience": 1},
        "probes": ["substrings"],
    }
    figures = phonvis.train("run", "word_sum", "table", settings)
    moved = Path("corpus.tsv").rename("moved.tsv")
    cli("train", "resume=run", f"data.path={moved}", "callbacks.probes.captions=20")
    config = RunFolder(Path("run")).read_config()
    assert config["callbacks"]["probes"]["captions"] == 20 and "stop" in config["callbacks"]
    assert list(config["probes"]) == ["substrings"]
    assert results("run") == figures and len(history("run", "val/loss")) == 2
    assert "init cannot change" in cli("train", "resume=run", "init=run", status=1).err
    phonvis.resume("run", {"trainer": {"max_epochs": 3}})
    assert len(history("run", "val/loss")) == 3
