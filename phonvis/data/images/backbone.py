"""Features from a timm backbone, kept image by image so that no finished work is done twice."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image

from phonvis.data.cache import cache_folder, cached, digest, file_digests
from phonvis.data.images.defaults import DINOV2
from phonvis.data.images.features import ImageFeatures
from phonvis.data.images.pictures import check_sizes, has_wide_greys, read_picture
from phonvis.data.pretrained import loading_weights
from phonvis.data.store import Store
from phonvis.errors import UserError, suggest
from phonvis.progress import progress

log = logging.getLogger(__name__)

BATCH = 16
DINOV2_IN_TIMM = "vit_small_patch14_dinov2.lvd142m"
DINOV2_SIZE = 224  # At its own 518 pixels, it takes eight times the arithmetic.


def pretrained(name: str, **options: int) -> torch.nn.Module:
    log.info(f"Loading {name} (its weights are downloaded once)")
    with loading_weights(
        f"data.backbone={name}: cannot get its pretrained weights", "give data.features=FILE"
    ):
        return timm.create_model(_in_timm(name), pretrained=True, **options).eval()  # type: ignore[arg-type]


def _in_timm(name: str) -> str:
    return DINOV2_IN_TIMM if name == DINOV2 else name


class Backbone:
    """A pretrained network that sees the whole image, squashed to a square."""

    def __init__(self, name: str, size: int | None, device: str = "cpu") -> None:
        if ":" not in name and not timm.is_model(_in_timm(name)):
            advice = suggest(name, [DINOV2, *timm.list_pretrained()])
            raise UserError(f"data.backbone={name} is not a timm model. {advice}")
        self.name, self.device = name, device
        self.size = size or (DINOV2_SIZE if name == DINOV2 else None)

    @property
    def weights(self) -> object:
        """What decides the weights, besides the name. One with no tag stands for those that timm prefers."""
        source, _, folder = self.name.partition(":")
        if source == "local-dir":
            return file_digests(sorted(file for file in Path(folder).glob("*") if file.is_file()))
        return "." in _in_timm(self.name) or timm.__version__

    @cached_property
    def network(self) -> torch.nn.Module:
        network = pretrained(self.name, num_classes=0)
        if self.size:
            self._resize(network, self.size)
        return network.to(self.device).to(memory_format=torch.channels_last)

    @cached_property
    def config(self) -> dict:
        return timm.data.resolve_model_data_config(self.network)

    def _resize(self, network: Any, size: int) -> None:
        """Make the network take this size, or refuse it. timm resamples position embeddings for it."""
        native, setting = network.pretrained_cfg["input_size"][-1], f"data.image_size={size}: {self.name}"
        if size == native:
            return
        resampled = network.pretrained_cfg.get("fixed_input_size")
        if resampled and not hasattr(network, "set_input_size"):
            raise UserError(f"{setting} takes images of {native} pixels only. Add data.image_size=null.")
        patch = getattr(network.patch_embed, "patch_size", [1])[0] if resampled else 1
        if size % patch:  # It would drop the image's right and bottom edges.
            raise UserError(f"{setting} cuts images into patches of {patch} pixels. Give a multiple of that.")
        try:
            with torch.no_grad(), torch.random.fork_rng(devices=[]):
                if resampled:
                    network.set_input_size(img_size=(size, size))
                network(torch.zeros(1, 3, size, size))
        except (RuntimeError, AssertionError, ValueError):  # Each family of networks objects in its own way.
            raise UserError(
                f"{setting} cannot take that size. Try one nearer to its own, {native}."
            ) from None

    def read(self, path: Path) -> np.ndarray | None:
        """Height × width × RGB, or None for a file that is no image."""
        side = self.size or self.config["input_size"][-1]
        resampling, picture = Image.Resampling[self.config["interpolation"].upper()], read_picture(path)
        return None if picture is None else np.asarray(picture.resize((side, side), resampling))

    @torch.no_grad()
    def __call__(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        mean, std = (torch.tensor(self.config[key]) for key in ("mean", "std"))
        pixels = ((torch.from_numpy(np.stack(pictures)) / 255 - mean) / std).permute(0, 3, 1, 2)
        return self._features(pixels.to(next(self.network.parameters()).device)).float().cpu().numpy()

    def _features(self, pixels: torch.Tensor) -> torch.Tensor:
        """What timm pools. For `dinov2`, the class token and then the mean of the patches' tokens."""
        network: Any = self.network
        if self.name != DINOV2:
            return network(pixels)
        tokens = network.forward_features(pixels)
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)


def extract(paths: Mapping[str, Path], backbone: Backbone) -> ImageFeatures:
    """The features of each named image file."""
    files = list(paths.values())
    contents = file_digests(files)
    keys = dict(zip(paths, _store_keys(files, contents), strict=True))
    settings = digest([backbone.name, backbone.size, backbone.weights])
    store = Store(cache_folder() / "features" / settings, "float32")
    by_key = {key: paths[name] for name, key in keys.items()}
    store.complete(by_key, lambda missing: _fill(store, {key: by_key[key] for key in missing}, backbone))
    if corrupt := [str(paths[name]) for name, key in keys.items() if key not in store]:
        raise UserError(
            f"Cannot read these images: {', '.join(corrupt)}. Replace or delete them; "
            "the features of all the others are kept."
        )
    matrix = store.values().reshape(len(store.places), -1)
    rows = {name: store.places[key].start // matrix.shape[1] for name, key in keys.items()}
    label = backbone.name + (f" at {backbone.size} pixels" if backbone.size else "")
    return ImageFeatures(matrix, rows, digest([settings, *contents]), label)


def _store_keys(files: Sequence[Path], contents: Sequence[str]) -> list[str]:
    """The digest of each file's content, but another for wide greys: version 0.1 stored those clipped."""

    def write(target: Path) -> None:
        pairs = zip(files, contents, strict=True)
        target.write_text("\n".join(content for file, content in pairs if has_wide_greys(file)))

    wide = set(cached(f"digests/{digest(contents)}.wide.txt", write).read_text().split())
    return [digest([content, "scaled"]) if content in wide else content for content in contents]


def _fill(store: Store, missing: Mapping[str, Path], backbone: Backbone) -> None:
    keys = list(missing)
    check_sizes(missing.values())
    if not keys or not backbone.config:  # Loads the network once, before threads ask for it.
        return
    with (
        ThreadPoolExecutor(torch.get_num_threads()) as pool,
        progress("Image features", len(keys)) as advance,
    ):
        for start in range(0, len(keys), BATCH):
            batch = keys[start : start + BATCH]
            pictures = zip(batch, pool.map(backbone.read, [missing[key] for key in batch]), strict=True)
            if good := {key: picture for key, picture in pictures if picture is not None}:
                store.append(dict(zip(good, backbone(list(good.values())), strict=True)))
            advance(len(batch))
