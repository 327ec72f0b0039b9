"""Small training commands, and reading what they leave."""

from pathlib import Path

import torch
from corpora import toy_settings, words
from wandb.proto.wandb_internal_pb2 import Record

from phonvis import models

ROOT = Path(__file__).parents[1]


def toy(model="word_sum", **more):
    neural = (
        {}
        if model in ("smt", "segmental")
        else {"model__hidden": 16, "model__lr": 0.01, "trainer__max_epochs": 3}
    )
    return toy_settings(**neural | more)


def command(model="word_sum", **more):
    return ["train", f"model={model}", "data=table", "callbacks=none", *words(toy(model, **more))]


def weights(path):
    """As tensors and numbers alone, which is what torch can compare."""

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [plain(inner) for inner in value]
        return list(value.encode()) if isinstance(value, str) else value

    return plain(torch.load(path, weights_only=True)["state_dict"])


def wandb_records(folder):
    """An offline run's file is a LevelDB log: 32 kB blocks of pieces, each after 7 bytes of header."""
    records = []
    for path in sorted(Path(folder).glob("wandb/offline-run-*/*.wandb")):
        data, at, pending = path.read_bytes(), 7, b""
        while at + 7 <= len(data):
            size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
            pending, at = pending + data[at + 7 : at + 7 + size], at + 7 + size
            if kind in (1, 4):
                records.append(Record.FromString(pending))
                pending = b""
            at += -at % 32768 if -at % 32768 < 7 else 0
    return records


def logged(folder):
    return {
        item.key or "/".join(item.nested_key)
        for record in wandb_records(folder)
        for item in record.history.item
    }


# Models of speech have tests of their own, on recordings.
TEXT_MODELS = [name for name in models.BUILT_IN if models.find(name).needs.unit != "frames"]
