"""A small corpus for synthetic speech: three English nouns a row, with their French and image features."""

import random

import numpy as np
from corpora import write_table

FRENCH = {
    "elephant": "éléphant",
    "window": "fenêtre",
    "chicken": "poulet",
    "garden": "jardin",
    "mountain": "montagne",
    "butterfly": "papillon",
    "pencil": "crayon",
    "bottle": "bouteille",
    "rabbit": "lapin",
    "cheese": "fromage",
}


def spoken_rows(count=150):
    """The French has another order, an article that nobody says, and now and then a plural."""
    chance, rows = random.Random(0), []
    for number in range(count):
        nouns = chance.sample(sorted(FRENCH), 3)
        french = [FRENCH[noun] + ("s" if chance.random() < 0.2 else "") for noun in sorted(nouns)]
        rows.append(
            {
                "id": f"u{number}",
                "image": f"{number}.png",
                "split": {4: "val", 5: "test"}.get(number % 6, "train"),
                "text": " ".join(nouns),
                "translation": f"Le {' '.join(french)}.",
            }
        )
    return rows


def spoken_settings(folder, rows=None):
    rows = rows or spoken_rows()
    features = np.array([[noun in row["text"] for noun in FRENCH] for row in rows], float)
    np.savez(folder / "features.npz", ids=[row["image"] for row in rows], features=features)
    return {
        "data.path": write_table(rows, folder / "corpus.tsv"),
        "data.features": folder / "features.npz",
        "data.language": "en-gb",
        "data.speech_encoder": "openai/whisper-tiny",
        "data.speech_layer": 2,
        "data.batch_size": 16,
        "model.hidden": 48,
        "trainer.max_epochs": 8,
        "trainer.precision": "32-true",
        "callbacks": "none",
    }
