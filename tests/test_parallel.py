"""Several processes: for one run, and for the jobs of a sweep."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from corpora import read_table, results, toy_rows, toy_settings, words, write_features, write_table
from lightning_fabric.plugins.environments.lightning import find_free_network_port
from pytorch_lightning import Callback
from running import ROOT, command, toy, weights

import phonvis
from phonvis.runs.history import read_history

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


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
    assert phonvis.evaluate("two") | {"best_epoch": figures["best_epoch"]} == figures
    first, second = (read_history(Path(run, "metrics.csv")) for run in ("one", "two"))
    assert [list(row) for row in first] == [list(row) for row in second]
    assert second[-2]["train/loss"] == pytest.approx(first[-2]["train/loss"], rel=1e-3)


def test_a_sweep_on_two_devices_runs_each_job_once(cli):
    devices = "trainer.devices=2", "trainer.accelerator=cpu"
    shown = cli(*command(trainer__max_epochs=1), *devices, "seed=1,2", "output_dir=s", "-m").out
    assert shown.count("Epoch 1:") == len(list(Path().glob("**/offline-run-*"))) == 2


def test_sigterm_stops_two_processes_and_the_run_resumes_exactly():
    settings = toy(model__loss="infonce", data__batch_size=16, trainer__max_epochs=20, trainer__devices=2)
    settings |= {"trainer.accelerator": "cpu", "+trainer.val_check_interval": 7, "callbacks": "none"}
    arguments = [ROOT / "train.py", "model=word_sum", "data=table", *words(settings), "logger=none"]
    started = [sys.executable, *arguments, "output_dir=run"]
    with subprocess.Popen(started, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while process.poll() is None and not Path("run/checkpoints/last.ckpt").exists():
            time.sleep(0.01)
        process.terminate()
        shown = process.communicate(timeout=60)[0]
    assert process.returncode == 130 and "phonvis train resume=" in shown and "Traceback" not in shown
    assert phonvis.resume("run") == phonvis.train("whole", "word_sum", "table", settings)
    torch.testing.assert_close(
        *(weights(f"{run}/checkpoints/last.ckpt") for run in ("run", "whole")), atol=0, rtol=0
    )


class SaveGradients(Gradients):
    def on_train_end(self, trainer, model):
        torch.save(self.steps, f"gradients{trainer.global_rank}of{trainer.num_nodes}.pt")


def torchrun(node, port):
    options = f"--nnodes=2 --node-rank={node} --master-addr=127.0.0.1 --master-port={port}"
    return ["-m", "torch.distributed.run", *options.split()], [], {}


def srun(node, port):
    """The variables that srun gives each task."""
    variables = {"NTASKS": 2, "NTASKS_PER_NODE": 1, "NNODES": 2, "STEP_ID": 0, "JOB_NAME": "train"}
    variables |= {"PROCID": node, "NODEID": node, "LOCALID": 0, "NODELIST": "127.0.0.1"}
    named = {f"SLURM_{name}": str(value) for name, value in variables.items()}
    return [], ["+trainer.num_nodes=2"], named | {"MASTER_PORT": str(port)}


@pytest.mark.parametrize("launcher", [torchrun, srun])
def test_two_nodes_give_the_gradients_of_one_process(launcher):
    settings = toy(
        model__loss="infonce", model__image_dropout=0, trainer__max_epochs=1, trainer__accelerator="cpu"
    )
    phonvis.train("one", "word_sum", "table", settings, [one := Gradients()])
    keys = [
        "model=word_sum",
        "data=table",
        *words(settings),
        "+callbacks.mine._target_=test_parallel.SaveGradients",
    ]
    port, nodes = find_free_network_port(), []
    for node in (0, 1):
        before, after, variables = launcher(node, port)
        variables = (
            os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": LOOPBACK}
        )
        started = [sys.executable, *before, ROOT / "train.py", *keys, *after, "logger=csv"]
        nodes.append(subprocess.Popen(started, env=variables, stdout=subprocess.PIPE, text=True))
    first, second = (node.communicate(timeout=300)[0] for node in nodes)
    assert (
        [node.returncode for node in nodes] == [0, 0] and "The run is in" in first and "Epoch" not in second
    )
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(f"gradients{rank}of2.pt"), one.steps, atol=1e-5, rtol=1e-3)
    (run,) = Path("outputs").iterdir()
    for key in ("test/loss", "test/recall_at_5"):
        assert results(run)[key] == pytest.approx(results("one")[key], abs=1e-4)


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
        """SLURM sends SIGTERM to a job that it preempts, and later the signal that the job asked for."""
        if trainer.current_epoch in (1, 2) and not trainer.ckpt_path:
            os.kill(os.getpid(), signal.SIGTERM if trainer.current_epoch == 1 else signal.SIGUSR2)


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
