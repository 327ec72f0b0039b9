"""The paper's cell beside `torch.nn.GRU`, which has as many weights."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from benchmarks.setting import Setting
from benchmarks.timing import Result, Work, against_fastest, in_turns
from phonvis.data.batching import Batch
from phonvis.data.corpus import SPLITS
from phonvis.data.datamodule import ShuffledBatches
from phonvis.nn.prefix_tree import PrefixTree
from phonvis.nn.product import has_bfloat16, times

ROUNDS = 7


class Peer(nn.Module):
    """What one would write with torch alone."""

    def __init__(self, model: Any, packed: bool) -> None:
        super().__init__()
        self.packed, self.symbols, hidden = packed, len(model.schema.vocabulary), model.encoder.width
        self.gru = nn.GRU(self.symbols, hidden, model.encoder.depth, batch_first=True)
        self.output = nn.Linear(hidden, model.schema.feature_size)

    def forward(self, batch: Batch) -> Tensor:
        inputs = nn.functional.one_hot(batch.tokens, self.symbols).float()
        if self.packed:
            return self.output(self.gru(pack_padded_sequence(inputs, batch.lengths, True, False))[1][-1])
        return self.output(self.gru(inputs)[0][torch.arange(len(inputs)), batch.lengths - 1])

    def loss(self, batch: Batch) -> Tensor:
        return 1 - torch.cosine_similarity(self(batch), batch.features).mean()


def stepper(model: Any, batches: list[Batch], each: int, dtype: torch.dtype = torch.float32) -> Work:
    """A round is `each` steps: forward, backward, clipping and Adam."""
    optimiser = torch.optim.Adam(model.parameters(), 2e-4, fused=True)

    def work(number: int) -> None:
        for batch in batches[(number + 1) * each :][:each]:
            optimiser.zero_grad()
            with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
                loss = model.loss(batch)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 5, foreach=True)
            optimiser.step()

    return work


def step(setting: Setting) -> Iterator[Result]:
    for hidden, each, target in ((1024, 1, "≥ 2"), (256, 5, "≥ 2.5")):
        model, data = setting.build("phon_gru", layers=3, hidden=hidden)
        batches = list(
            islice(ShuffledBatches(data.fitted_rows(), 64, 1, lambda: (0, 0)), (ROUNDS + 1) * each)
        )
        rivals = {"ours": model, "nn.GRU, padded": Peer(model, False), "nn.GRU, packed": Peer(model, True)}
        works = {name: stepper(rival, batches, each) for name, rival in rivals.items()}
        products = _products() if hidden == 1024 else {}
        extras = products | (
            {"bfloat16": stepper(model, batches, each, torch.bfloat16)} if has_bfloat16() else {}
        )
        seconds = {name: [s / each for s in row] for name, row in in_turns(works | extras, ROUNDS).items()}
        yield against_fastest(f"Training step, 3×{hidden}", {name: seconds[name] for name in works}, target)
        if has_bfloat16():
            yield Result(
                "The same in bf16-mixed", "ours in float32", seconds["bfloat16"], seconds["ours"], ""
            )
        if products:
            operations = [_operations(model, batch) for batch in batches[1:]]
            best = [min(row) / PRODUCT for row in zip(*(seconds[n] for n in products), strict=True)]
            ours, limit = sum(operations) / sum(seconds["ours"]), len(best) / sum(best)
            rates = f"{ours / 1e9:.0f} of {limit / 1e9:.0f} GFLOP/s"
            limits = [count * cost for count, cost in zip(operations, best, strict=True)]
            yield Result(
                "Its arithmetic, 3×1024", "the best product", seconds["ours"], limits, "≥ 0.80", rates
            )


SIDE = 2048
REPEATS = 2
PRODUCT = 2 * SIDE**3 * REPEATS


def _products() -> dict[str, Work]:
    x, weight = torch.randn(2, SIDE, SIDE)
    ways = {"matmul": lambda x: x @ weight.T, "packed": times(weight, torch.float32, SIDE)}
    return {name: lambda _, way=way: [way(x) for _ in range(REPEATS)] for name, way in ways.items()}


def _operations(model: Any, batch: Batch) -> int:
    """A weight is in one product forward and two backward. One-hot input and repeated prefixes need none."""
    layers = model.encoder.layers
    per_phone = sum(layer.state_weight.numel() for layer in layers) + sum(
        layer.input_weight.numel() for layer in layers[1:]
    )
    phones = len(PrefixTree.of(batch.tokens, batch.lengths).tokens)
    return 6 * (per_phone * phones + model.objective.captions.weight.numel() * len(batch.tokens))


def encode(setting: Setting) -> Iterator[Result]:
    model, data = setting.build("phon_gru", layers=3, hidden=1024)
    rows = (data.subset("test") if len(data.subset("test")) >= 5000 else data.subset(*SPLITS)).rows
    rows = rows.select(range(min(5000, len(rows))))
    peers = {"nn.GRU, padded": Peer(model, False), "nn.GRU, packed": Peer(model, True)}
    # The peers get batches of like lengths too, so they waste next to nothing on padding.
    batches = list(rows.batches())
    middle = batches[len(batches) // 2]
    with torch.no_grad():
        trial = in_turns({name: lambda _, peer=peer: peer(middle) for name, peer in peers.items()}, 2)
        name = min(trial, key=lambda name: sum(trial[name]))
        works = {
            "ours": lambda _: model.embed_captions(rows),
            name: lambda _: list(map(peers[name], batches)),
        }
        seconds = in_turns(works, 2, warm_up=False)
    yield against_fastest(f"Encoding {len(rows):,} captions, 3×1024", seconds, "≥ 2")
