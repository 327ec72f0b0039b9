"""A batch's rows as a tree. A one-way encoder's state depends on the prefix alone, so each is a node."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass
class PrefixTree:
    """Nodes are numbered level by level and, in a level, by the longest row that passes through them."""

    tokens: Tensor  # Each node's last token.
    parents: Tensor  # Each node's parent's number plus 1, with 0 for the empty prefix.
    sizes: list[int]  # Of the levels.
    # Each level's parents, by their places in the level above. None if they are its first nodes, in order.
    branches: list[Tensor | None]
    paths: Tensor  # batch × time: each token's node. What lies past a row's length has no meaning.
    ends: Tensor  # Each row's last node.

    @classmethod
    def of(cls, tokens: Tensor, lengths: Tensor, shared: bool = True) -> "PrefixTree":
        """Unless `shared`, each token has a node of its own, and the nodes are in torch's packed order."""
        counts = lengths.cpu().numpy()
        if counts.min() < 1:
            raise ValueError("A row has no tokens. Each needs at least its END.")
        order, ranks = np.argsort(-counts, kind="stable"), np.arange(len(counts))
        ids = tokens.cpu().numpy()[order, : counts.max()].T
        firsts = _firsts(ids) if shared else np.broadcast_to(ranks, ids.shape)
        opens = (firsts == ranks) & (np.arange(len(ids))[:, None] < counts[order])
        nodes = np.take_along_axis(opens.cumsum().reshape(ids.shape) - 1, firsts, 1)
        sizes, parents = opens.sum(1), np.vstack([np.zeros_like(ranks), nodes[:-1] + 1])[opens]
        starts, paths = sizes.cumsum() - sizes, nodes.T[order.argsort()]
        places = parents - np.r_[0, starts[:-1] + 1].repeat(sizes)
        straight = np.logical_and.reduceat(places == np.arange(len(places)) - starts.repeat(sizes), starts)

        def moved(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(tokens.device)

        levels = zip(straight, moved(places).split(sizes.tolist()), strict=True)
        branches = [None if in_order else level for in_order, level in levels]
        ends = paths[ranks, counts - 1]
        return cls(moved(ids[opens]), moved(parents), sizes.tolist(), branches, moved(paths), moved(ends))


def _firsts(ids: np.ndarray) -> np.ndarray:
    """For time × rows tokens: at each time, the first row that has been the same as this one so far."""
    order = np.lexsort(ids[::-1])  # Rows that share a prefix are then neighbours.
    parted = np.logical_or.accumulate(np.diff(ids[:, order], prepend=-1) != 0)
    firsts = np.minimum.reduceat(np.tile(order, len(ids)), np.flatnonzero(parted))
    return firsts[parted.cumsum() - 1].reshape(ids.shape)[:, order.argsort()]
