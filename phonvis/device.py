"""Where the work is done. One setting, `trainer.accelerator`, decides for every command."""

import logging

import torch

from phonvis.errors import UserError

log = logging.getLogger(__name__)


def device_type(accelerator: str) -> str:
    """`auto` never means Apple's MPS, as it does to Lightning: that lacks float64, and more that we use."""
    if accelerator == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if accelerator not in ("cpu", "cuda", "gpu"):
        raise UserError(
            f"trainer.accelerator={accelerator}: choose cpu, cuda or auto. "
            "The probes and several models need operations that other devices, such as mps, lack."
        )
    if accelerator != "cpu" and not torch.cuda.is_available():
        raise UserError(f"trainer.accelerator={accelerator}: torch finds no CUDA device. Choose cpu.")
    return "cpu" if accelerator == "cpu" else "cuda"


def announce(device: torch.device) -> torch.device:
    if device.type == "cuda":
        log.info(f"Device: {device} ({torch.cuda.get_device_name(device)})")
    else:
        log.info(f"Device: {device}")
    return device


def choose_device(accelerator: str) -> torch.device:
    """The device for this setting. The user is told which it is."""
    return announce(torch.device(device_type(accelerator)))
