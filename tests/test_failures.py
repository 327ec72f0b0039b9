"""Stopped runs, full disks and servers that do not answer."""

import errno
import io
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import wandb
import yaml
from corpora import read_table, results
from pytorch_lightning import Callback
from running import ROOT, TEXT_MODELS, command, logged, toy, weights

import phonvis
from phonvis.runs.history import read_history
from phonvis.tasks import progress_lines


class Interrupt(Callback):
    def on_train_batch_end(self, trainer, *args):
        if trainer.current_epoch == 1:
            raise ZeroDivisionError


@pytest.mark.parametrize("model", TEXT_MODELS)
def test_a_resumed_run_ends_as_an_unbroken_one(cli, model):
    settings = toy(model, callbacks__probes=None, **({"model__loss": "infonce"} if "word" in model else {}))
    whole = phonvis.train("whole", model, "table", settings)
    with pytest.raises(ZeroDivisionError):
        phonvis.train("broken", model, "table", settings, [Interrupt()])
    with Path("broken/metrics.csv").open("a") as file:
        file.write("9,1,1e")  # A kill can cut a line short.
    cli("train", "resume=broken", f"data.path={Path('corpus.tsv').rename('moved.tsv')}")
    assert results("broken") == whole
    torch.testing.assert_close(
        *(weights(f"{run}/checkpoints/last.ckpt") for run in ("whole", "broken")), atol=0, rtol=0
    )
    assert read_history(Path("broken/metrics.csv")) == read_history(Path("whole/metrics.csv"))
    assert "is finished" in cli("train", "resume=broken").out


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_stopped_run_goes_on_under_its_wandb_id(cli, stop):
    arguments = [
        sys.executable,
        ROOT / "train.py",
        *command(trainer__max_epochs=100000)[1:],
        "output_dir=run",
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while process.poll() is None and not Path("run/checkpoints/last.ckpt").exists():
            time.sleep(0.05)
        process.send_signal(stop)
        shown = process.communicate()[0]
    assert stop == signal.SIGKILL or (process.returncode == 130 and "phonvis train resume=" in shown)
    assert "Traceback" not in shown and not Path("run/results.json").exists()
    Path("run/checkpoints/.partial-0.last.ckpt").write_bytes(b"What a kill in the middle of a write leaves")
    epochs = torch.load("run/checkpoints/last.ckpt", weights_only=True)["epoch"] + 3
    cli("train", "resume=run", f"trainer.max_epochs={epochs}")
    assert [row["epoch"] for row in read_history(Path("run/metrics.csv")) if "val/loss" in row] == list(
        range(1, epochs + 1)
    )
    begun = yaml.safe_load(Path("run/config.yaml").read_text())["run"]["id"]
    # Not by the folders' names: W&B adds a number to one that begins in the same second as another.
    assert [path.stem for path in Path("run/wandb").glob("offline-run-*/*.wandb")] == [f"run-{begun}"] * 2
    assert {path.name for path in Path("run/checkpoints").iterdir()} == {"best.ckpt", "last.ckpt"}


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint():
    class Poison(Callback):
        def on_train_epoch_start(self, trainer, model):
            if trainer.current_epoch == 1:
                model.encoder.embedding.weight.data.fill_(torch.nan)

    with pytest.raises(phonvis.UserError, match="The loss is nan"):
        phonvis.train("run", "word_sum", "table", toy(), [Poison()])
    assert all(tensor.isfinite().all() for tensor in weights("run/checkpoints/last.ckpt").values())


def test_weights_that_the_last_step_of_an_epoch_breaks_are_not_saved():
    class Poison(Callback):
        def on_before_optimizer_step(self, trainer, model, optimiser):
            if trainer.current_epoch == 1 and trainer.is_last_batch:
                model.encoder.embedding.weight.grad.fill_(torch.nan)

    with pytest.raises(phonvis.UserError, match="weights are not finite"):
        phonvis.train("run", "word_sum", "table", toy(data__fit_on="all"), [Poison()])
    for name in ("best", "last"):
        assert all(tensor.isfinite().all() for tensor in weights(f"run/checkpoints/{name}.ckpt").values())


def test_half_a_figure_neither_stops_a_resume_nor_goes_to_wandb(cli):
    phonvis.train("run", "smt", "table", toy("smt"), logger="wandb")
    Path("run/results.json").unlink()
    half = Path("run/figures/.partial-0.heat_maps.png")
    half.write_bytes(Path("run/figures/heat_maps.png").read_bytes()[:100])
    cli("train", "resume=run")
    assert not half.exists() and not any("heat_maps" in key for key in logged("run"))


def test_losing_wandb_at_the_end_costs_no_result(cli, monkeypatch):
    finish = wandb.Run.finish

    def refuse(*args, **kwargs):
        raise wandb.errors.CommError("No answer")

    def give_up(run, exit_code):
        finish(run, exit_code)
        raise TimeoutError

    monkeypatch.setattr(wandb, "Table", refuse)
    monkeypatch.setattr(wandb.Run, "finish", give_up)
    shown = cli(*command(trainer__max_epochs=1), "output_dir=run").out
    assert "W&B did not take" in shown and "To upload the rest" in shown and "The run is in" in shown


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EACCES], ids=errno.errorcode.get)
def test_a_checkpoint_that_cannot_be_written_gets_one_line_and_the_last_is_kept(cli, monkeypatch, fault):
    class Failing(io.FileIO):
        def write(self, content):
            if self.tell() > 100:
                raise OSError(fault, os.strerror(fault))
            return super().write(content)

    def half_the_second(path, mode="r", *args, open_path=Path.open, **kwargs):
        if mode == "wb" and path.with_name("last.ckpt").exists():
            return Failing(path, mode)
        return open_path(path, mode, *args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", half_the_second)
        error = cli(*command(), "output_dir=run", status=1).err
    assert os.strerror(fault) in error and "run/checkpoints/last.ckpt" in error and error.count("\n") == 1
    assert {path.name for path in Path("run/checkpoints").iterdir()} == {"best.ckpt", "last.ckpt"}
    cli("train", "resume=run")
    assert results("run") == phonvis.train("whole", "word_sum", "table", toy(callbacks__probes=None))


@pytest.fixture
def unreachable():
    """The address of a port that is ours, and takes no calls."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def in_a_new_process(words, first, **variables):
    code = f"import sys, time; from phonvis.cli.main import main; {first}; sys.exit(main())"
    environment = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} | variables
    return subprocess.run(
        [sys.executable, "-c", code, *words], env=environment, capture_output=True, text=True
    )


def test_an_unreachable_wandb_gets_one_line_and_training_goes_on(unreachable):
    done = in_a_new_process(
        [*command(), "output_dir=run"],
        "import phonvis.tasks.wandb_logger as t; t.CONNECT_SECONDS = 1",
        WANDB_MODE="online",
        WANDB_API_KEY="0" * 40,
        WANDB_BASE_URL=unreachable,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("Cannot reach W&B") == 1 and "test/recall_at_10" in logged("run")
    assert len([row for row in read_table("run/metrics.csv") if row["train/loss"]]) == 3


def test_an_unreachable_hub_gets_one_line(unreachable, tmp_path):
    done = in_a_new_process(
        ["prepare", "data.scenes=40"],
        "time.sleep = lambda _: None",  # The hub's client waits between its tries.
        HF_ENDPOINT=unreachable,
        HF_HUB_CACHE=str(tmp_path / "hub"),
        PHONVIS_CACHE=str(tmp_path / "cache"),
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "cannot get its pretrained weights" in done.stderr


def zero_some_weights(path):
    content = bytearray(Path(path).read_bytes())
    weight = max(weights(path).values(), key=torch.numel).numpy().tobytes()
    start = content.index(weight)
    content[start : start + 512] = bytes(512)
    Path(path).write_bytes(content)


def test_a_damaged_checkpoint_is_refused_and_points_to_the_intact_one(cli):
    figures = phonvis.train("run", "word_sum", "table", toy())
    zero_some_weights("run/checkpoints/last.ckpt")
    error = cli("train", "resume=run", "trainer.max_epochs=4", status=1).err
    assert "last.ckpt is damaged" in error and "best.ckpt is intact" in error
    zero_some_weights("run/checkpoints/best.ckpt")
    assert "best.ckpt is damaged" in cli("evaluate", "checkpoint=run", status=1).err
    assert results("run") == figures


def test_em_promises_no_time_left_and_a_limit_is_not_called_convergence(caplog, monkeypatch):
    totals, progress = [], progress_lines.progress
    monkeypatch.setattr(
        progress_lines, "progress", lambda name, total, *a: totals.append(total) or progress(name, total)
    )
    phonvis.train("neural", "word_sum", "table", toy())
    phonvis.train("limited", "segmental", "table", toy("segmental", trainer__max_epochs=2))
    assert "before it had converged" in caplog.text and "It converged" not in caplog.text
    phonvis.train("free", "smt", "table", toy("smt"))
    assert "It converged after" in caplog.text and totals == [9, None, None]
