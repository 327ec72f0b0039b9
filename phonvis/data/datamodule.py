"""The one DataModule: any reader's corpus, made ready for any model."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt
from pytorch_lightning import LightningDataModule

from phonvis.data import readers, splits
from phonvis.data.batching import OneBatch, Rows, ShuffledBatches
from phonvis.data.cache import digest
from phonvis.data.corpus import SPLITS, Corpus, Utterance
from phonvis.data.delimited import read_text
from phonvis.data.features import ImageFeatures, read_npz
from phonvis.data.phones import Transcriber
from phonvis.data.schema import Needs, Schema, count_tokens
from phonvis.errors import UserError, checked, some
from phonvis.memory import uncollected

log = logging.getLogger(__name__)

FITTED = {"train": SPLITS[:1], "train_val": SPLITS[:2], "all": SPLITS}
# With batch_size=auto. Fewer batches in an epoch would give a small corpus too few steps to learn.
BATCHES, SMALLEST, LARGEST = 50, 16, 500
FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")


class DataModule(LightningDataModule):
    """Call `load` with a model's needs, then `bind` with its schema."""

    corpus: Corpus
    schema: Schema

    @checked("data")
    def __init__(
        self,
        *,
        name: str,
        images: Path | None,
        features: Path | None,
        backbone: str | None,
        image_size: PositiveInt | None,
        language: str | None,
        inventory: Path | None,
        concepts: Literal["annotated", "imagenet", "none"],
        fit_on: Literal["train", "train_val", "all"],
        batch_size: PositiveInt | Literal["auto"] | None,
        **options: Any,
    ) -> None:
        """`name` is the reader's, which gets the `options`. With no `batch_size`, a batch is all `Rows`."""
        super().__init__()
        self.reader, self.options = name, options
        self.image_folder, self.feature_file = images, features
        self.backbone, self.image_size = backbone, image_size
        self.transcriber = Transcriber(language, tuple(read_text(inventory).split()) if inventory else ())
        self.fitted_splits, self.batch_size = FITTED[fit_on], batch_size
        self.concept_source = concepts
        self.features: ImageFeatures | None = None

    @uncollected()
    def load(self, needs: Needs) -> None:
        """Read the corpus, refuse it if it lacks what is needed, and only then do the slow work."""
        self.corpus = corpus = readers.find(self.reader)(**self.options)
        annotated = self.concept_source == "annotated"
        if needs.concepts and annotated and corpus.add_concepts:
            corpus.add_concepts()
        if needs.concepts and self.concept_source == "imagenet":
            needs = replace(needs, features=True)
        self._check(needs)
        splits.check_images_apart(corpus.utterances)
        present = {u.split for u in corpus.utterances}
        self._drawn = [s for s in needs.splits if s not in present and s not in self.fitted_splits]
        if self._drawn and "train" in present:
            splits.hold_out(corpus, self._drawn)
        files = self._find_images(needs)
        self.transcriber.fill(corpus.utterances)
        if silent := [u.origin for u in corpus.utterances if not u.phones]:
            log.warning(f"{len(silent):,} rows have no phones and are left out: {some(silent, 3)}.")
        if files and self.backbone:
            from phonvis.data.backbone import Backbone, extract  # timm takes seconds to import.

            if needs.concepts and not needs.features:
                log.info("Image features are only for retrieval from pixels. data.backbone=null skips both.")
            self.features = extract(files, Backbone(self.backbone, self.image_size))
        if needs.concepts and not annotated:
            self._replace_concepts()
        if needs.concepts and annotated and (bare := [u.origin for u in corpus.utterances if not u.concepts]):
            log.info(f"{len(bare):,} rows have no concepts, so all their phones are NULL: {some(bare, 2)}.")
        for note in corpus.notes:
            log.info(note)

    def undraw_splits(self) -> None:
        """For data that is only scored: nothing is held out of it, and with no splits it is all test."""
        utterances = self.corpus.utterances
        own = {u.split for u in utterances} - {"train", *self._drawn}
        for utterance in utterances:
            if not own or utterance.split in self._drawn:
                utterance.split = "train" if own else "test"
        self._rows.clear()
        if self._drawn or not own:
            log.info(
                "Since it is only scored, "
                + ("nothing is held out." if own else "all its rows are test rows.")
            )

    def _replace_concepts(self) -> None:
        """Gold labels name the corpus's own concepts, so they go with them."""
        found: dict[str, tuple[str, ...]] = {}
        if self.concept_source == "imagenet" and self.features:
            from phonvis.data.imagenet import classify

            if not self.backbone:
                raise UserError("data.concepts=imagenet needs a classifier. Give data.backbone.")
            found = classify(self.features, self.backbone)
            if self.feature_file:
                log.warning(f"data.features is taken to be from {self.backbone}. If not, set data.backbone.")
            self.corpus.notes.append(f"The concepts are the ImageNet classes that {self.backbone} sees.")
        for utterance in self.corpus.utterances:
            utterance.concepts, utterance.gold = found.get(utterance.group, ()), None

    def _check(self, needs: Needs) -> None:
        utterances = self.corpus.utterances
        source = self.options.get("path") or f"data={self.reader}"
        if not utterances:
            raise UserError(f"{source} holds no utterances.")
        if needs.features and not any(u.image for u in utterances):
            raise UserError(f"This model learns from images, and {source} names none. Add an image column.")
        if needs.concepts and self.concept_source == "annotated" and not any(u.concepts for u in utterances):
            raise UserError(
                f"This model aligns phones to concepts, and {source} has none. "
                "Give a table a concepts or translation column, or add data.concepts=imagenet or none."
            )
        if needs.concepts and self.concept_source == "none" and not needs.works_alone:
            raise UserError(
                "data.concepts=none: this model finds no words without concepts. Try model=segmental."
            )
        if needs.unit == "words" and not any(u.text or u.word_ends for u in utterances):
            raise UserError(f"This model reads words, and {source} has neither text nor | between words.")

    def _find_images(self, needs: Needs) -> dict[str, Path]:
        """Read the user's features, or else return the image files to compute them from."""
        images = list(dict.fromkeys(u.image for u in self.corpus.utterances if u.image))
        files: dict[str, Path] = {}
        if self.feature_file:
            self.features = read_npz(self.feature_file, images)
            present, source = set(self.features.rows), str(self.feature_file)
        elif self.backbone:
            if self.image_folder and not self.image_folder.is_dir():
                raise UserError(f"data.images={self.image_folder}: no such folder. Check the path.")
            files, folders = self.image_files(images), self._image_folders()
            present, source = set(files), str(folders[0]) if folders else "the corpus's folder"
        elif needs.features:
            raise UserError("This model needs image features. Give data.backbone or data.features.")
        if needs.features:
            self.corpus.utterances = splits.with_images(self.corpus.utterances, present, source)
        return files

    def _image_folders(self) -> Sequence[Path]:
        own, given = self.corpus.image_folders, self.image_folder
        return [given, *(given / folder.name for folder in own)] if given else own

    def image_files(self, images: Sequence[str]) -> dict[str, Path]:
        """The files of those images that are at hand."""
        files: dict[str, Path] = {}
        # Names are read with composed accents, and a folder from a Mac may have them decomposed.
        for form, folder in product(FORMS, self._image_folders()):
            paths = ((i, folder / unicodedata.normalize(form, i)) for i in images if i not in files)
            files |= {image: path for image, path in paths if path.is_file()}
        return files

    def utterances(self, *names: str) -> list[Utterance]:
        return [u for u in self.corpus.utterances if u.split in names and u.phones]

    @cached_property
    def word_counts(self) -> Counter[str]:
        """How often each word occurs in those of the fitted rows that have words."""
        worded = [u for u in self.utterances(*self.fitted_splits) if u.text or u.word_ends]
        return count_tokens(worded, "words", self.transcriber.language)

    def make_schema(self, needs: Needs) -> Schema:
        fitted = self.utterances(*self.fitted_splits)
        if not fitted:
            raise UserError("The corpus has no train rows with phones. Check its split column.")
        if needs.unit == "phones" and needs.min_count == 1:  # Four times as fast as counting them.
            symbols = sorted(set().union(*(u.phones or () for u in fitted)))
        else:
            counts = count_tokens(fitted, needs.unit, self.transcriber.language)
            symbols = sorted(symbol for symbol, count in counts.items() if count >= needs.min_count)
        if not symbols:
            raise UserError(f"No word occurs {needs.min_count} times in training. Lower model.min_count.")
        features = self.features if needs.features else None
        return Schema(
            unit=needs.unit,
            symbols=tuple(symbols),
            concept_names=tuple(sorted({c for u in fitted for c in u.concepts or () if needs.concepts})),
            language=self.transcriber.language,
            inventory=self.transcriber.inventory,
            espeak=self.transcriber.espeak_version,
            feature_size=features.size if features else 0,
            backbone=features.backbone if features else None,
        )

    def bind(self, schema: Schema, seed: int) -> None:
        self.schema, self.seed = schema, seed
        self._rows: dict[tuple[str, ...], Rows] = {}

    def rows(self, *names: str) -> Rows:
        """The rows of these splits."""
        if names not in self._rows:
            self._rows[names] = Rows(self.utterances(*names), self.schema, self.features)
        return self._rows[names]

    def fingerprint(self) -> str:
        """Changes with anything in the data that a figure depends on, and not with where it lies."""
        rows = (
            f"{u.id}\1{u.split}\1{u.text}\1{u.image}\1{' '.join(u.phones or ())}\1"
            f"{u.word_ends}{u.concepts}{u.gold}"
            for u in self.corpus.utterances
        )
        return digest([digest(rows), self.features and self.features.digest])

    def train_dataloader(self) -> Iterable[Any]:
        rows, trainer = self.rows(*self.fitted_splits), self.trainer
        if self.batch_size is None:
            return OneBatch(rows)
        size = (
            min(LARGEST, max(SMALLEST, -(-len(rows) // BATCHES)))
            if self.batch_size == "auto"
            else self.batch_size
        )
        return ShuffledBatches(rows, size, self.seed, lambda: trainer.current_epoch if trainer else 0)

    def val_dataloader(self) -> Iterable[Rows]:
        """One batch, the whole split: retrieval ranks every row against every image."""
        held_out = "val" not in self.fitted_splits and len(self.rows("val")) > 0
        return OneBatch(self.rows("val") if held_out else None)
