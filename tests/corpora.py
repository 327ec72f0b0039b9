"""Small generated corpora, and short ways to load them."""

import csv
import json
import random
from pathlib import Path

import numpy as np
from PIL import Image

from phonvis.data.dataset import Dataset
from phonvis.data.schema import Needs
from phonvis.tasks.api import training_job

SMALL_SCENES = {"data.scenes": 240, "data.image_size": 64}
SCENES = [f"{key}={value}" for key, value in SMALL_SCENES.items()]
NOUNS = {
    "dog": "m b w a",
    "cat": "p a k a",
    "fish": "s a m a k i",
    "tree": "m t i",
    "house": "n y u m b a",
    "child": "t o t o",
    "water": "d j e l e",
    "bird": "n d e g e",
    "goat": "b u z i",
    "stone": "r i w e",
    "fire": "h o r o",
    "road": "v u f u",
}
FILLERS = ["n a", "k w e", "i l e", "h u y u", "s o"]


def toy_rows(count=240, seed=0):
    """Each utterance names two or three things, among words that name none."""
    chance, rows = random.Random(seed), []
    for number in range(count):
        concepts = chance.sample(sorted(NOUNS), chance.choice([2, 3]))
        words = [(NOUNS[c], c) for c in concepts] + [(word, "NULL") for word in chance.sample(FILLERS, 2)]
        chance.shuffle(words)
        rows.append(
            {
                "id": f"u{number}",
                "image": f"{number}.png",
                "split": {4: "val", 5: "test"}.get(number % 6, "train"),
                "phones": " | ".join(word for word, _ in words),
                "concepts": " ".join(concepts),
                "gold": " ".join(label for word, label in words for _ in word.split()),
            }
        )
    return rows


def write_table(rows, path="corpus.tsv", without=()):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        names = [name for name in rows[0] if name not in without]
        writer = csv.DictWriter(file, names, delimiter="\t", extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return Path(path).absolute()


def read_table(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="," if str(path).endswith(".csv") else "\t"))


def write_features(rows, path="features.npz"):
    """An image's features are its concepts and some noise. The last is constant."""
    present = np.array([[name in row["concepts"].split() for name in NOUNS] for row in rows])
    noisy = present + np.random.default_rng(0).normal(0, 0.05, present.shape)
    np.savez(path, ids=[row["image"] for row in rows], features=np.column_stack([noisy, np.ones(len(rows))]))
    return Path(path).absolute()


def toy_settings(rows=None, **more):
    rows = rows or toy_rows()
    return {"data.path": write_table(rows), "data.features": write_features(rows)} | {
        key.replace("__", "."): value for key, value in more.items()
    }


def words(settings):
    return [f"{key}={value}" for key, value in settings.items()]


def results(folder):
    return json.loads((Path(folder) / "results.json").read_text())


def picture(path, colour=(200, 30, 30), size=(20, 14)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return Path(path).absolute()


def compose(model, data, settings):
    return training_job({"model": model, "data": data, **settings}).config


def load(data="table", needs=None, **settings):
    config = compose(
        "phon_gru", data, {f"data.{key}": value for key, value in ({"backbone": None} | settings).items()}
    )
    module = Dataset(**config["data"])
    module.load(needs or Needs())
    return module
