"""One run on several devices, with Lightning's DDP.

The user's process is rank 0, and alone validates, probes, logs and saves. It starts the others itself:
Lightning would run the whole command again for each, and with it the rest of a sweep.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from subprocess import PIPE
from typing import IO, Any, cast

import torch
from lightning_fabric.plugins.environments.lightning import find_free_network_port
from pytorch_lightning.plugins.environments import LightningEnvironment

from phonvis.errors import UserError

FOLLOW = "import pickle, sys; pickle.load(sys.stdin.buffer)()"
READY = b"ready\n"


class Environment(LightningEnvironment):
    """It ignores the variables of SLURM and torchrun, which describe a sweep's jobs and not this run."""

    def __init__(self, rank: int = 0, port: int | None = None) -> None:
        super().__init__()
        self.rank, self.port = rank, port

    @property
    def creates_processes_externally(self) -> bool:
        return True

    @property
    def main_address(self) -> str:
        return "127.0.0.1"

    @property
    def main_port(self) -> int:
        self.port = self.port or find_free_network_port()
        return self.port

    def local_rank(self) -> int:
        return self.rank

    def node_rank(self) -> int:
        return 0


@contextmanager
def followers(count: int, leader: Environment, work: Callable[[Environment], Any]) -> Iterator[None]:
    """Run `work` for ranks 1 to `count`, each in a process of its own, with the cores shared out."""
    if not count:
        yield
        return
    threads = torch.get_num_threads()
    share = max(1, threads // (count + 1))
    variables = {
        **os.environ,
        "OMP_NUM_THREADS": str(share),
        "MKL_NUM_THREADS": str(share),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    try:
        orders = [
            pickle.dumps(partial(work, Environment(rank, leader.main_port))) for rank in range(1, count + 1)
        ]
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise UserError(
            f"trainer.devices above 1 needs a model and callbacks that pickle: {error}."
        ) from None
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, threads)
        stack.callback(_leave)
        torch.set_num_threads(share)
        # In groups of their own, so that Ctrl-C reaches only rank 0. If it is killed, they lose it and exit.
        processes = [
            subprocess.Popen(
                [sys.executable, "-c", FOLLOW], stdin=PIPE, stdout=PIPE, env=variables, start_new_session=True
            )
            for _ in orders
        ]
        for process in processes:
            stack.enter_context(process)
            stack.callback(process.kill)
        for process, order in zip(processes, orders, strict=True):
            with cast(IO[bytes], process.stdin) as pipe:
                pipe.write(order)
        # DDP would wait half an hour for a process that failed to start.
        if not all(READY in cast(IO[bytes], process.stdout) for process in processes):
            raise UserError("A further process failed to start, as shown above. Try trainer.devices=1.")
        yield


def report_ready() -> None:
    """For a follower to call just before it joins the others. It prints nothing after that."""
    sys.stdout.flush()
    os.write(sys.stdout.fileno(), b"\n" + READY)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _leave() -> None:
    """Or the next job of a sweep would find this run's processes."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
