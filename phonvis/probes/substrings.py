"""How far back from their ends do a caption and its nearest neighbour share phones?"""

import math
from difflib import SequenceMatcher

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from phonvis.data.subset import Subset
from phonvis.metrics.bootstrap import ratio
from phonvis.nn.encoders import Encoder
from phonvis.nn.product import times
from phonvis.probes.base import Findings, Material, Probe, Unsupported, utterance_states
from phonvis.table import Table

LEAST_CAPTIONS = 20
QUERIES_AT_ONCE = 512
EXAMPLES = 4


class SubstringProbe(Probe):
    title = "Shared substrings"

    def measure(self, encoder: Encoder, material: Material) -> Findings:
        if encoder.unit == "frames":
            raise Unsupported("this model reads speech, and not phones")
        subset = material.fit
        if len(subset) < LEAST_CAPTIONS:
            return Findings({f"layer_{layer + 1}/items": len(subset) for layer in range(encoder.depth)})
        findings = Findings(
            notes=[
                "Position 0 is the last phone; n counts captions. A low mean: neighbours share their endings."
            ]
        )
        nearest = [_nearest(states) for states in utterance_states(encoder, subset)]
        for layer, others in enumerate(nearest, 1):
            findings.add(f"layer_{layer}", _mean_position(subset, others, not material.quick))
        findings.tables.append(_examples(subset, nearest))
        return findings

    def baselines(self, material: Material) -> dict[str, float]:
        subset, findings = material.fit, Findings()
        if len(subset) >= LEAST_CAPTIONS:
            others = (
                np.arange(len(subset)) + np.random.default_rng(0).integers(1, len(subset), len(subset))
            ) % len(subset)
            findings.add("random_neighbour", _mean_position(subset, others, interval=True))
        return findings.figures


def _examples(subset: Subset, nearest: list[np.ndarray]) -> Table:
    """Evenly spaced captions, each with its nearest one in every layer."""
    table = Table("Nearest neighbours", ["", "text"], [])
    for row in range(0, len(subset), math.ceil(len(subset) / EXAMPLES)):
        table.rows.append(["caption", subset.utterances[row].caption])
        for layer, others in enumerate(nearest, 1):
            table.rows.append([f"  layer {layer}", subset.utterances[others[row]].caption])
    return table


def _nearest(states: Tensor) -> np.ndarray:
    vectors = normalize(states)
    cosines, nearest = times(vectors, vectors.dtype), []
    for start in range(0, len(vectors), QUERIES_AT_ONCE):
        chunk = cosines(vectors[start : start + QUERIES_AT_ONCE])
        chunk.diagonal(start).fill_(-torch.inf)
        nearest.append(chunk.argmax(1))
    return torch.cat(nearest).numpy()


def _mean_position(subset: Subset, others: np.ndarray, interval: bool) -> dict[str, float]:
    """Over each caption's matched phones, then over the captions that have any."""
    backwards = [u.phones[::-1] for u in subset.utterances]
    means, matched = np.zeros(len(subset)), np.zeros(len(subset))
    for row, other in enumerate(others):
        blocks = SequenceMatcher(None, backwards[row], backwards[other], autojunk=False).get_matching_blocks()
        if positions := [block.a + offset for block in blocks for offset in range(block.size)]:
            means[row], matched[row] = sum(positions) / len(positions), 1
    if matched.sum() < LEAST_CAPTIONS:
        return {"items": int(matched.sum())}
    return {
        **ratio("mean_position", means, matched, subset.rows.group_of, interval),
        "items": int(matched.sum()),
    }
