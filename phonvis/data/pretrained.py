"""What the loading of image networks and of speech encoders has in common."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from phonvis.errors import UserError
from phonvis.quiet import quiet


@contextmanager
def loading_weights(failure: str, alternative: str) -> Iterator[None]:
    """Leaves the random state as it was, and makes any error one line for the user."""
    try:
        with torch.random.fork_rng(devices=[]), quiet():  # The hub would log each of its tries.
            yield
    except Exception as error:  # The hub, the network and the disk each fail in their own way.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{failure} ({cause}). Check the name and the connection, or {alternative}."
        ) from None
