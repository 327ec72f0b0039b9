"""Several processes: for one run, and for the jobs of a sweep."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from corpora import read_table, results, toy_rows, toy_settings, words, write_features, write_table
from pytorch_lightning import Callback
from running import ROOT, command

import phonvis
from phonvis.runs.history import read_history


class Gradients(Callback):
    def __init__(self):
        self.steps = []

    def on_before_optimizer_step(self, trainer, model, optimiser):
        self.steps.append([parameter.grad.clone() for parameter in model.parameters()])


@pytest.mark.parametrize(
    ("model", "steady"),
    [
        (
            "phon_contrastive",
            dict.fromkeys(
                ["model.dropout", "model.piece_dropout", "model.image_dropout", "model.image_noise"], 0
            ),
        ),
        ("nmt_concept", {"model.dropout": 0}),
    ],
)
def test_two_processes_give_the_gradients_and_figures_of_one(model, steady):
    rows = [row | {"image": f"{row['split']}{n // 12}.png"} for n, row in enumerate(toy_rows(96))]
    # 64 training rows in nines: the shares are uneven, and the last batch leaves one process none.
    settings = (
        toy_settings(model__hidden=16, data__batch_size=9, trainer__max_epochs=2, trainer__accelerator="cpu")
        | steady
    )
    write_table(rows)
    write_features(list({row["image"]: row for row in rows}.values()))
    one, two = Gradients(), Gradients()
    phonvis.train("one", model, "table", settings, [one])
    figures = phonvis.train("two", model, "table", settings | {"trainer.devices": 2}, [two])
    torch.testing.assert_close(two.steps[:8], one.steps[:8], atol=2e-3, rtol=1e-2)
    torch.testing.assert_close(two.steps[0], one.steps[0], atol=1e-5, rtol=1e-4)
    assert phonvis.evaluate("two").items() <= figures.items()
    first, second = (read_history(Path(run, "metrics.csv")) for run in ("one", "two"))
    assert [list(row) for row in first] == [list(row) for row in second]
    assert second[-2]["train/loss"] == pytest.approx(first[-2]["train/loss"], rel=1e-3)


def test_a_sweep_on_two_devices_runs_each_job_once(cli):
    devices = "trainer.devices=2", "trainer.accelerator=cpu"
    shown = cli(*command(trainer__max_epochs=1), *devices, "seed=1,2", "output_dir=s", "-m").out
    assert shown.count("Epoch 1:") == len(list(Path().glob("**/offline-run-*"))) == 2


def sweep(launcher, **more):
    settings = words(toy_settings(model__hidden=8, **more))
    return [
        sys.executable,
        ROOT / "train.py",
        "model=word_sum",
        "data=table",
        *settings,
        f"hydra/launcher={launcher}",
        "output_dir=s",
        "-m",
    ]


def test_joblib_runs_a_sweep_and_a_failure_shows_in_the_status():
    done = subprocess.run(
        sweep("joblib", trainer__max_epochs=1, seed="1,-1,2"), capture_output=True, text=True
    )
    assert done.returncode == 1 and "seed=-1" in done.stderr and "Traceback" not in done.stderr
    assert read_table("s/summary.csv")[0]["runs"] == "2"


class Preempt(Callback):
    def on_train_epoch_start(self, trainer, model):
        if trainer.current_epoch == 1 and not trainer.ckpt_path:
            os.kill(os.getpid(), signal.SIGUSR2)  # What SLURM sends before it stops a job.


def test_a_requeued_job_resumes_in_place():
    requeued = [
        *sweep("submitit_local", trainer__max_epochs=3),
        "+callbacks.stop._target_=test_parallel.Preempt",
    ]
    subprocess.run(requeued, check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})
    assert "was requeued" in next(Path("s/.submitit").glob("*/*_log.out")).read_text()
    assert [row["epoch"] for row in read_history(Path("s/0/metrics.csv")) if "val/loss" in row] == [1, 2, 3]
    assert "test/recall_at_10" in results("s/0")


def test_the_slurm_config_composes(cli):
    assert "max_num_timeout: 20" in cli("train", "hydra/launcher=slurm", "--cfg", "hydra").out
