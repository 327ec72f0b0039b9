"""One run in several processes, with Lightning's DDP. Rank 0 alone validates, probes, logs and saves.

Under torchrun or srun, the launcher starts every process. Otherwise the user's own process is rank 0, and
starts the others. Lightning's launcher would run the whole command again for each, and with it the rest of
a sweep, or of a script that calls the API.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from subprocess import PIPE
from typing import IO, Any, cast

import torch
from lightning_fabric.plugins.environments.lightning import find_free_network_port
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from phonvis.errors import UserError

FOLLOW = "import pickle, sys; pickle.load(sys.stdin.buffer)()"
READY = b"ready\n"


class OneMachine(LightningEnvironment):
    """The processes that `followers` starts. SLURM's variables, if any, do not describe them."""

    def __init__(self, rank: int = 0, port: int | None = None) -> None:
        super().__init__()
        self.rank, self.port = rank, port
        self.set_global_rank(rank)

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


def find_environment(trainer: Mapping[str, Any]) -> ClusterEnvironment:
    """How this process was started, given the trainer's settings."""
    nodes = trainer.get("num_nodes", 1)
    if TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    if _under_srun() and (nodes != 1 or trainer["devices"] != 1):  # Otherwise each task is a run of its own.
        try:
            return SLURMEnvironment(auto_requeue=False)
        except RuntimeError as error:
            raise UserError(str(error)) from None
    if nodes != 1:
        raise UserError(f"trainer.num_nodes={nodes}: start the command on every node, with torchrun or srun.")
    return OneMachine()


def launched_sizes(trainer: Mapping[str, Any]) -> dict[str, int]:
    """The `devices` and `num_nodes` that torchrun was given, where the trainer's settings give neither."""
    if not TorchElasticEnvironment.detect() or (trainer["devices"], trainer.get("num_nodes", 1)) != (1, 1):
        return {}
    devices = int(os.environ["LOCAL_WORLD_SIZE"])
    return {"devices": devices, "num_nodes": int(os.environ["WORLD_SIZE"]) // devices}


def _under_srun() -> bool:
    """A batch script has SLURM's variables too, though it is one process."""
    in_script = os.environ.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in os.environ
    return "SLURM_PROCID" in os.environ and int(os.environ.get("SLURM_NTASKS", 1)) > 1 and not in_script


@contextmanager
def followers(count: int, leader: ClusterEnvironment, work: Callable[[OneMachine], Any]) -> Iterator[None]:
    """Run `work` for ranks 1 to `count`, with the cores shared out, unless a launcher has started them."""
    with ExitStack() as stack:
        stack.callback(leave_group)
        if count and isinstance(leader, OneMachine):
            places = [OneMachine(rank, leader.main_port) for rank in range(1, count + 1)]
            _start([_pickled(partial(_follow, work, place)) for place in places], stack)
        yield


def report_ready(environment: ClusterEnvironment) -> None:
    """For a follower to call just before it joins the others. It prints nothing after that."""
    if isinstance(environment, OneMachine):
        sys.stdout.flush()
        os.write(sys.stdout.fileno(), b"\n" + READY)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _pickled(order: Callable[[], Any]) -> bytes:
    try:
        return pickle.dumps(order)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise UserError(
            f"trainer.devices above 1 needs a model and callbacks that pickle: {error}."
        ) from None


def _start(orders: list[bytes], stack: ExitStack) -> None:
    threads = torch.get_num_threads()
    share = max(1, threads // (len(orders) + 1))
    stack.callback(torch.set_num_threads, threads)
    torch.set_num_threads(share)
    variables = {
        **os.environ,
        "OMP_NUM_THREADS": str(share),
        "MKL_NUM_THREADS": str(share),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    processes = []
    for _ in orders:
        # In a group of its own, so that Ctrl-C reaches only rank 0. If that is killed, it loses it and exits.
        command = [sys.executable, "-c", FOLLOW]
        process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=variables, start_new_session=True)
        processes.append(stack.enter_context(process))
        stack.callback(process.kill)
    for process, order in zip(processes, orders, strict=True):
        with cast(IO[bytes], process.stdin) as pipe:
            pipe.write(order)
    # DDP would wait half an hour for a process that failed to start.
    if not all(READY in cast(IO[bytes], process.stdout) for process in processes):
        raise UserError("A further process failed to start, as shown above. Try trainer.devices=1.")


def _follow(work: Callable[[OneMachine], Any], place: OneMachine) -> None:
    # SLURM signals every process of a job. It is for rank 0 to stop, and it takes the others with it.
    for number in (signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    work(place)


def leave_group() -> None:
    """Or the next job of a sweep would find this run's processes."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
