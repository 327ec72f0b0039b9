"""`python -m benchmarks.scale CAPTIONS.json DIR`: a warm start on a generated corpus of COCO 2014's size.

The captions are those of one of COCO's files, repeated, and the features are random. DIR takes 4 GB.
"""

import argparse
import json
import os
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.process import measure

IMAGES = {"train2014": 82_783, "val2014": 40_504}


def generate(source: Path, folder: Path) -> None:
    captions = cycle(record["caption"] for record in json.loads(source.read_bytes())["annotations"])
    names: list[str] = []
    folder.mkdir(parents=True, exist_ok=True)
    for part, count in IMAGES.items():
        ids = range(len(names), len(names) + count)
        names += [f"COCO_{part}_{i:012}.jpg" for i in ids]
        content = {
            "images": [{"id": i, "file_name": names[i]} for i in ids],
            "annotations": [
                {"id": 5 * i + n, "image_id": i, "caption": next(captions)} for i in ids for n in range(5)
            ],
        }
        (folder / f"captions_{part}.json").write_text(json.dumps(content))
    features = np.random.default_rng(0).random((len(names), 4096), np.float32)
    np.savez(folder / "features.npz", ids=names, features=features)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scale")
    parser.add_argument("captions", type=Path, help="such as captions_val2017.json")
    parser.add_argument("folder", type=Path, help="for the corpus and its caches, which are kept")
    given = parser.parse_args()
    folder = given.folder.absolute()
    os.environ["PHONVIS_CACHE"] = str(folder / "cache")
    corpus = ["data=coco", f"data.path={folder / 'coco'}", f"data.features={folder / 'coco/features.npz'}"]
    if not (folder / "cache").exists():
        generate(given.captions, folder / "coco")
        print(f"prepare, with an empty cache: {measure(['prepare', *corpus])}", flush=True)
    stop = "+callbacks.stop._target_=benchmarks.first_step.Stop"
    for model in ("phon_gru", "word_gru", "word_sum"):
        cost = measure(["train", f"model={model}", *corpus, stop])
        print(f"{model}, from the command to its first step: {cost}", flush=True)


if __name__ == "__main__":
    main()
