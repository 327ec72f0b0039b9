import os

# Two test processes share the cores, and W&B must never find the tester's login.
os.environ |= {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "WANDB_MODE": "offline",
}

import logging
import shutil
from functools import cache
from types import SimpleNamespace

import hypothesis
import pytest
from corpora import SMALL_SCENES

import phonvis
from phonvis.cli.main import main

hypothesis.settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Empty at the start, and shared by the test processes."""
    base = tmp_path_factory.getbasetemp()
    os.environ["PHONVIS_CACHE"] = str(
        (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    )


@pytest.fixture(autouse=True)
def private_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WANDB_SERVICE", raising=False)  # Or child processes would share this one's.
    ours = logging.getLogger("phonvis")
    ours.handlers, ours.propagate = [], True  # The command line takes both over.
    logging.getLogger("optuna").handlers = []  # Its handler holds the stderr of the test that imported it.
    caplog.set_level(logging.INFO, "phonvis")


@pytest.fixture
def cli(capsys):
    """Run a command in this process. `status` is the exit status that is expected."""

    def run(*words, status=0):
        capsys.readouterr()
        code = main([str(word) for word in words])
        out, err = capsys.readouterr()
        assert code == status, out + err
        assert "Traceback" not in err, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def _runs(tmp_path_factory, private_cache):
    @cache
    def train(model):
        folder = tmp_path_factory.mktemp("runs") / model
        neural = (
            {}
            if model in ("smt", "segmental")
            else {"model.hidden": 32, "model.lr": 0.01, "trainer.max_epochs": 3}
        )
        layers = {"model.layers": 2} if model == "phon_gru" else {}
        phonvis.train(folder, model, settings={**SMALL_SCENES, **neural, **layers})
        return folder

    return train


@pytest.fixture
def trained(_runs, tmp_path):
    """A copy of a small run on scenes."""
    return lambda model: shutil.copytree(_runs(model), tmp_path / model)
