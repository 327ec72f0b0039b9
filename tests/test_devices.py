"""One setting chooses the device. A GPU is only pretended here: any use of it would fail."""

import logging
import warnings

import pytest
import torch
from corpora import SCENES, write_table
from pytorch_lightning.accelerators import MPSAccelerator
from running import command

from phonvis.device import device_type
from phonvis.quiet import quiet


def test_auto_means_cuda_or_cpu_and_never_mps(cli, monkeypatch):
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: True))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "Device: cpu" in cli(*command(trainer__max_epochs=1), "logger=none").out
    assert "choose cpu, cuda or auto" in cli(*command(), "trainer.accelerator=mps", status=1).err
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert device_type("auto") == "cuda"


@pytest.mark.skipif(torch.cuda.is_available(), reason="a real GPU would not fail")
def test_cpu_keeps_every_command_off_the_gpu_and_each_says_so(cli, trained, monkeypatch):
    automatic = trained("word_sum")
    write_table([{"text": "a red star"}], "new.tsv")
    pretended = type("cuda", (), {"is_available": lambda: True, "get_device_name": lambda _: "a card"})
    monkeypatch.setattr(
        "phonvis.device.torch", type("torch", (), {"cuda": pretended, "device": torch.device})
    )
    cpu, new_features = "trainer.accelerator=cpu", [SCENES[0], "data.image_size=24"]
    commands = [
        ["prepare", SCENES[0], "data.image_size=16", cpu],
        [
            "train",
            "model=word_sum",
            *new_features,
            "trainer.max_steps=1",
            "logger=none",
            "output_dir=kept",
            cpu,
        ],
        ["evaluate", f"checkpoint={automatic}", cpu],
        ["probe", f"checkpoint={automatic}", "probes=[substrings]", cpu],
        ["predict", f"checkpoint={automatic}", "input=new.tsv", "output=v.npz", cpu],
        ["evaluate", "checkpoint=kept"],  # It was kept on the CPU, and so stays there.
    ]
    for words in commands:
        assert cli(*words).out.count("Device: cpu") == 1


def test_only_known_noise_is_silenced(caplog):
    no_kernels = (
        "NVIDIA RTX with CUDA capability sm_120 is not compatible with the current PyTorch installation."
    )
    with warnings.catch_warnings(record=True, action="always") as shown, quiet():
        for message in (no_kernels, "GPU available but not used. You can set it by"):
            warnings.warn_explicit(message, UserWarning, "__init__.py", 1, module="torch.cuda")
        logging.getLogger("timm").warning("Something is amiss")
    assert [str(warning.message) for warning in shown] == [no_kernels] and "amiss" in caplog.text
