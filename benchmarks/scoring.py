"""Ranking, the boundary probe's classifier, and image features."""

import resource
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler
from torch.utils.data import DataLoader, Dataset
from torchmetrics.retrieval import RetrievalRecall

from benchmarks.setting import Setting
from benchmarks.timing import Result, against_fastest, in_turns
from phonvis.data.images.backbone import Backbone, extract
from phonvis.data.subset import Subset
from phonvis.metrics.retrieval import Retrieval
from phonvis.probes import logistic
from phonvis.probes.base import halves
from phonvis.probes.boundaries import Phones
from phonvis.runs import checkpoint
from phonvis.tasks.settings import build

QUERIES = 25_000
GALLERY = 5000
PEER_QUERIES = 1000


def ranking(_: Setting) -> Iterator[Result]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # A new process, for its peak memory.
        yield pool.submit(_ranking).result()


def _ranking() -> Result:
    scores, answers = torch.rand(QUERIES, GALLERY), torch.randint(GALLERY, (QUERIES,))

    def ours(_: int) -> None:
        metric = Retrieval(GALLERY)
        metric.update(scores, answers)
        metric.compute()

    def theirs(_: int) -> None:
        queries = torch.arange(PEER_QUERIES)[:, None].expand(-1, GALLERY)
        metric = RetrievalRecall(top_k=10)
        metric.update(scores[:PEER_QUERIES], torch.arange(GALLERY) == answers[:PEER_QUERIES, None], queries)
        metric.compute()

    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ours(0)
    added = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    seconds = in_turns({"ours": ours, "RetrievalRecall": theirs}, 3)
    seconds["RetrievalRecall"] = [s * QUERIES / PEER_QUERIES for s in seconds["RetrievalRecall"]]
    note = f"{added:.0f} MB added; the peer's time is scaled up from {PEER_QUERIES:,} queries"
    return against_fastest(f"Ranking {QUERIES:,} × {GALLERY:,}", seconds, "≥ 8", note)


def probe(setting: Setting) -> Iterator[Result]:
    """On the second layer of `--run`, or else of an untrained 3×256 model."""
    model, data = setting.build("phon_gru", layers=3, hidden=256)
    if setting.run:
        model = checkpoint.load(setting.run).model
    boundaries = build(setting.config("phon_gru")["probes"]["boundaries"])
    sides = [Phones(Subset(half.utterances, model.schema)) for half in halves(data.subset("val"), 1000)]
    fit, test = (torch.empty(len(side.ends), model.encoder.width) for side in sides)
    with torch.no_grad():
        for side, matrix in zip(sides, (fit, test), strict=True):
            for _, places, states in side.states(model.encoder, range(1, 2)):
                matrix[places] = states
    labels, folds, accuracies = sides[0].ends, boundaries.split(sides[0]), {}

    def ours(_: int) -> None:
        found = logistic.fit(
            logistic.Turned(fit.clone()), torch.from_numpy(labels), torch.from_numpy(folds), boundaries.grid
        )
        accuracies["ours"] = ((test @ found.weight + found.bias > 0).numpy() == sides[1].ends).mean()

    def theirs(name: str) -> None:
        scaler = StandardScaler().fit(fit)
        with warnings.catch_warnings(action="ignore"):
            searches[name].fit(scaler.transform(fit), labels)
        accuracies[name] = searches[name].score(scaler.transform(test), sides[1].ends)

    grid, split = boundaries.grid, PredefinedSplit(folds)
    searches = {
        "GridSearchCV": GridSearchCV(LogisticRegression(), {"C": grid}, cv=split),
        # It starts each C from the weights of the one before.
        "LogisticRegressionCV": LogisticRegressionCV(Cs=grid, cv=split, scoring="accuracy"),
    }
    peers = {name: lambda _, name=name: theirs(name) for name in searches}
    seconds = in_turns({"ours": ours, **peers}, 2, warm_up=False)
    note = "accuracy: " + ", ".join(f"{name} {accuracy:.4f}" for name, accuracy in accuracies.items())
    yield against_fastest(f"Boundary probe, {len(fit):,} × {fit.shape[1]}", seconds, "≥ 2", note)


class _Pictures(Dataset):
    def __init__(self, paths: list[Path], config: dict) -> None:
        self.paths, self.transform = (
            paths,
            timm.data.create_transform(**config | {"crop_pct": 1, "crop_mode": "squash"}),
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def features(setting: Setting) -> Iterator[Result]:
    data, backbone = setting.build("phon_gru", hidden=8)[1], Backbone("vgg16.tv_in1k", None)
    files = dict(list(data.image_files(data.subset("test").rows.groups).items())[:32])
    plain = timm.create_model(backbone.name, pretrained=True, num_classes=0).eval()

    def ours(_: int) -> None:
        with TemporaryDirectory() as cache, patch.dict("os.environ", PHONVIS_CACHE=cache):
            extract(files, backbone)

    @torch.no_grad()
    def theirs(_: int) -> None:
        torch.cat(
            [plain(pixels) for pixels in DataLoader(_Pictures(list(files.values()), backbone.config), 16)]
        )

    if files:
        yield against_fastest(
            f"VGG-16 features, {len(files)} images",
            in_turns({"ours": ours, "timm with a DataLoader": theirs}, 3),
            "≥ 1",
        )
