"""A saved model at work on new input. The Python API and `phonvis predict` both go through it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import torch

from phonvis import models
from phonvis.data.batching import Rows
from phonvis.data.images.features import ImageFeatures, read_npz
from phonvis.data.segments import cut
from phonvis.data.speech.recognition import Listening
from phonvis.data.subset import Subset
from phonvis.data.utterance import NULL
from phonvis.errors import UserError
from phonvis.lexicon.clips import Clip
from phonvis.models.aligner import Aligner
from phonvis.models.base import Model, frozen
from phonvis.models.grounding import Grounding, nearest_images
from phonvis.models.recognizer import Recognizer
from phonvis.models.spotter import Spotter
from phonvis.probes.base import batch_states
from phonvis.runs import checkpoint
from phonvis.runs.checkpoint import Checkpoint
from phonvis.tasks.arguments import (
    Audio,
    Symbols,
    Texts,
    add_meanings,
    add_recordings,
    as_inputs,
    check_one_of,
    listed,
    spoken,
    with_frames,
    written,
)
from phonvis.tasks.compatible import check_features
from phonvis.tasks.discover import label_names
from phonvis.tasks.recognition import SavedRecognizer, recognizer_for
from phonvis.tasks.reopen import device_for
from phonvis.tasks.spot import find, spot
from phonvis.tasks.transcribe import Timed, timed_phones, timed_words

Kind = TypeVar("Kind", Grounding, Aligner)
PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")


class Match(NamedTuple):
    image: str
    cosine: float


@dataclass(frozen=True)
class Aligned:
    phones: tuple[str, ...]
    labels: list[str]  # For each phone, a concept or NULL.
    words: list[tuple[str, ...]]
    columns: tuple[str, ...]  # NULL, then the concepts in sorted order.
    probabilities: np.ndarray  # phones × columns
    glosses: list[str]  # For each word, its own concept or NULL.
    seconds: np.ndarray | None = (
        None  # phones × 2: where each starts and ends, if it was heard in a recording.
    )


class Trained:
    """Each method takes a list of `texts`, or else of `phones`, or for a model of speech of `audio`.

    An utterance's phones are a list of symbols, or one string with spaces between them. Its audio is a
    file, or a file with a start and an end in seconds.
    """

    def __init__(self, saved: Checkpoint) -> None:
        self.saved, self.model, self.schema = saved, saved.model, saved.metadata.schema

    def transcribe(self, texts: Texts) -> list[tuple[str, ...]]:
        """The phones of each text, made as in training."""
        return [tuple(p for word in words for p in word) for words in self.schema.transcriber(listed(texts))]

    @cached_property
    def recognizer(self) -> SavedRecognizer:
        """The model itself, or the one that it was trained with."""
        device = str(self.model.device)
        return recognizer_for(self.saved.metadata.data, device, self.saved) or SavedRecognizer(self.saved)

    def recognize(self, audio: Audio) -> list[list[Timed]]:
        """The phones of each recording, with their times. A long one is heard between its pauses."""
        recognizer, utterances = self.recognizer, spoken(audio, cut=True)
        pieces = with_frames(utterances, self.saved)
        found: dict[str, list[Timed]] = {u.origin: [] for u in utterances}
        for piece, phones in zip(pieces, timed_phones(recognizer, pieces), strict=True):
            found[piece.origin] += phones
        return list(found.values())

    def time_words(
        self, texts: Texts | None = None, *, phones: Symbols | None = None, audio: Audio
    ) -> list[list[Timed]]:
        """When each word of each transcript is said in its recording."""
        recognizer, utterances = self.recognizer, written(texts, phones)
        as_inputs(utterances, self.saved)
        add_recordings(utterances, audio)
        return timed_words(recognizer, with_frames(utterances, self.saved))

    def embed(
        self, texts: Texts | None = None, *, phones: Symbols | None = None, audio: Audio | None = None
    ) -> np.ndarray:
        """utterances × width: vectors in the space that a grounding model shares with images."""
        return self.embed_rows(self._read(texts, phones, audio=audio).rows)

    def states(
        self,
        texts: Texts | None = None,
        *,
        phones: Symbols | None = None,
        audio: Audio | None = None,
        layer: int,
    ) -> list[np.ndarray]:
        """For each utterance, (tokens + 1) × width: a state for each phone or word, and last END's."""
        return self.states_of_rows(self._read(texts, phones, audio=audio).rows, layer)

    def search(
        self,
        texts: Texts | None = None,
        *,
        phones: Symbols | None = None,
        audio: Audio | None = None,
        gallery: str | Path,
        top: int = 5,
    ) -> list[list[Match]]:
        """For each utterance, the best images in a folder or in an .npz of features."""
        return self.search_rows(self._read(texts, phones, audio=audio).rows, Path(gallery).expanduser(), top)

    def align(
        self,
        texts: Texts | None = None,
        *,
        phones: Symbols | None = None,
        audio: Audio | None = None,
        concepts: Symbols | None = None,
        translations: Texts | None = None,
    ) -> list[Aligned]:
        """Each utterance's `concepts` are a list or one string, or else the words of its translation."""
        if concepts is not None and translations is not None:
            raise UserError("Give either concepts or translations.")
        model = self._as(Aligner)
        if isinstance(model, Spotter):
            raise UserError("A spotter has no phones to align. Use spot(audio, translations).")
        if concepts is None and translations is None and not model.needs.works_alone:
            raise UserError(f"{self.saved.metadata.model['name']} needs concepts= or translations=.")
        subset = self._read(texts, phones, concepts, translations, audio)
        return [
            Aligned(
                u.phones,
                label_names(u, a.labels),
                cut(u.phones, a.word_ends),
                (NULL, *(u.input.concepts or ())),
                a.probabilities,
                [gloss.concept or NULL for gloss in a.glosses],
                u.seconds,
            )
            for u, a in zip(subset.utterances, model.find_words(subset.rows), strict=True)
        ]

    def segment(self, texts: Texts | None = None, **given: Any) -> list[list[tuple[str, ...]]]:
        """Each utterance's words, from `align`'s arguments. Only `segmental` finds any without concepts."""
        return [aligned.words for aligned in self.align(texts, **given)]

    def spot(self, audio: Audio, translations: Texts | None = None) -> list[list[Clip]]:
        """Where each recording says the words of its translation or, with none, the words that are heard."""
        model = self._as_spotter()
        if translations is None:
            subset = self._heard_in_pieces(audio)
        else:
            subset = self._read(None, None, translations=translations, audio=audio)
        found: list[list[Clip]] = [[] for _ in audio]
        for clip in spot(model, subset):
            found[int(clip.id.partition("#")[0])].append(clip)  # A piece of a long recording is `3#1`.
        return found

    def find(self, words: Texts, *, audio: Audio, top: int = 5) -> dict[str, list[Clip]]:
        """For each word of the translations, the places in these recordings that most likely say it."""
        model = self._as_spotter()
        return find(model, self._heard_in_pieces(audio), listed(words), top)

    def embed_rows(self, rows: Rows) -> np.ndarray:
        return self._as(Grounding).embed_captions(rows).cpu().numpy()

    def states_of_rows(self, rows: Rows, layer: int) -> list[np.ndarray]:
        if not hasattr(self.model, "encoder"):
            raise UserError(f"{self.saved.metadata.model['name']} has no encoder, and so no states.")
        if type(layer) is not int or not 1 <= layer <= self.model.encoder.depth:
            raise UserError(f"layer={layer}: this model's layers are 1 to {self.model.encoder.depth}.")
        found = {}
        with frozen(self.model):
            for batch, states in batch_states(self.model.encoder, rows):
                padded = next(islice(states, layer - 1, None)).tokens.cpu()
                for index, length, row in zip(batch.indices.tolist(), batch.lengths, padded, strict=True):
                    found[index] = row[:length].numpy().copy()
        return [found[index] for index in range(len(rows))]

    def search_rows(self, rows: Rows, gallery: Path, top: int) -> list[list[Match]]:
        if type(top) is not int or top < 1:
            raise UserError(f"top={top}: give a whole number above 0.")
        model, features = self._as(Grounding), self._gallery(gallery)
        names = list(features.rows)
        cosines, places = nearest_images(model.embed_captions(rows), model.embed_images(features[names]), top)
        return [
            [Match(names[p], c) for p, c in zip(*row, strict=True)]
            for row in zip(places.tolist(), cosines.tolist(), strict=True)
        ]

    def _as(self, kind: type[Kind]) -> Kind:
        if isinstance(self.model, Recognizer):
            raise UserError("A recogniser cannot do this. Use recognize(audio) or time_words(texts, audio=).")
        if not isinstance(self.model, kind):
            does = "aligns phones to concepts" if kind is Grounding else "matches captions to images"
            raise UserError(f"{self.saved.metadata.model['name']} cannot do this: it only {does}.")
        return self.model

    def _as_spotter(self) -> Spotter:
        if not isinstance(self.model, Spotter):
            raise UserError(f"{self.saved.metadata.model['name']} cannot do this. Train model=spotter.")
        return self.model

    def _gallery(self, path: Path) -> ImageFeatures:
        settings = self.saved.metadata.data
        if not path.exists():
            raise UserError(f"gallery={path}: no such folder or .npz. Check the path.")
        if path.is_file():
            features = read_npz(path)
        else:
            from phonvis.data.images.backbone import Backbone, extract  # timm takes seconds to import.

            files = [f for f in sorted(path.rglob("[!.]*")) if f.suffix.lower() in PICTURES]
            if not files or not settings["backbone"]:
                cause = "the run names no backbone" if files else "it has no pictures"
                raise UserError(f"gallery={path}: {cause}. Give another folder, or an .npz of features.")
            named = {file.relative_to(path).as_posix(): file for file in files}
            features = extract(
                named, Backbone(settings["backbone"], settings["image_size"], str(self.model.device))
            )
            if not self.schema.backbone and features.size != self.schema.feature_size:
                raise UserError(
                    f"gallery={path}: the run had a file of features, not those of {features.backbone}. "
                    "Give an .npz from the network that made them, or train with it as data.backbone."
                )
        check_features(self.schema, features)
        return features

    def _heard_in_pieces(self, audio: Audio) -> Subset:
        return Subset(with_frames(spoken(audio, cut=True), self.saved), self.schema)

    def _read(
        self,
        texts: Texts | None,
        phones: Symbols | None,
        concepts: Symbols | None = None,
        translations: Texts | None = None,
        audio: Audio | None = None,
    ) -> Subset:
        check_one_of(texts, phones, audio)
        if audio is not None:
            utterances = with_frames(spoken(audio), self.saved)
            if self.schema.unit == "phones":
                Listening(self.recognizer, utterances).recognise(utterances)
        elif self.schema.unit == "frames":
            raise UserError(f"{self.saved.metadata.model['name']} reads recordings. Give audio=[...].")
        else:
            utterances = written(texts, phones)
        add_meanings(utterances, concepts, translations)
        return as_inputs(utterances, self.saved)


def load(
    run: str | Path, device: str | torch.device | None = None, model: type[Model] | None = None
) -> Trained:
    """Open a run folder's best checkpoint, or a .ckpt. It needs no corpus.

    `device` is torch's, or a value of `trainer.accelerator`. `model` is the class, if `train` got one.
    """
    if model is not None:
        models.register(model)
    saved = checkpoint.load(Path(run).expanduser())
    numbered = isinstance(device, torch.device) or ":" in (device or "")
    saved.model.to(device if numbered else device_for(saved, cast(str | None, device)))
    return Trained(saved)
