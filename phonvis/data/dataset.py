"""Any reader's corpus, taken through the front ends and so made ready for any model."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from phonvis.data import lacking, readers, splits
from phonvis.data.batching import Rows
from phonvis.data.cache import digest
from phonvis.data.corpus import SPLITS, Corpus
from phonvis.data.delimited import read_text
from phonvis.data.images import folders
from phonvis.data.images.features import ImageFeatures, read_npz
from phonvis.data.known import KnownWord
from phonvis.data.known_tables import Teacher
from phonvis.data.noise import Noise
from phonvis.data.schema import Needs, Schema, count_tokens
from phonvis.data.speech import SPEAKING_RATES
from phonvis.data.speech.encoder import DEFAULT_ENCODER
from phonvis.data.speech.hearing import Hearing
from phonvis.data.speech.recognition import Recognition
from phonvis.data.subset import Subset
from phonvis.data.text.transcriber import RULES, Transcriber
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError, checked, some
from phonvis.memory import uncollected

log = logging.getLogger(__name__)

FITTED = {"train": SPLITS[:1], "train_val": SPLITS[:2], "all": SPLITS}
WordsAMinute = Annotated[int, Field(ge=80, le=440)]  # Past these, eSpeak gives no true times.


class Dataset:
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
        boundaries: Literal["hidden", "given"],
        known: Path | list[Path] | None,
        fit_on: Literal["train", "train_val", "all"],
        fraction: Annotated[float, Field(gt=0, le=1)],
        noise: Annotated[float, Field(ge=0, le=1)],
        batch_size: PositiveInt | Literal["auto"] | None,
        rules: Annotated[int, Field(ge=1, le=RULES)] = RULES,
        speech_encoder: str = DEFAULT_ENCODER,
        speech_layer: PositiveInt | None = None,
        recognizer: Path | None = None,
        speaking_rates: Annotated[Sequence[WordsAMinute], Field(min_length=1)] = SPEAKING_RATES,
        **options: Any,
    ) -> None:
        """`name` is the reader's, which gets the `options`. Runs of format 1 have `rules=1`."""
        self.reader, self.options = name, options
        self.image_folder, self.feature_file = images, features
        self.backbone, self.image_size = backbone, image_size
        listed = tuple(read_text(inventory).split()) if inventory else ()
        self.transcriber = Transcriber(language, listed, rules)
        self.concept_source, self.boundaries, self.noise = concepts, boundaries, noise
        self.fitted_splits, self.fraction, self.batch_size = FITTED[fit_on], fraction, batch_size
        self.known_files = [known] if isinstance(known, Path) else known or []
        self.known: tuple[KnownWord, ...] = ()
        self.features: ImageFeatures | None = None
        self.hearing = Hearing(speech_encoder, speech_layer, speaking_rates, recognizer)
        self._drawn: list[str] = []
        self._unfitted: set[str] = set()  # The ids of rows that `fraction` keeps from the model.

    @uncollected()
    def load(self, needs: Needs, device: str = "cpu", recognition: Recognition | None = None) -> None:
        """Read the corpus, refuse it if it lacks what is needed, and only then do the slow work."""
        self.corpus = corpus = readers.find(self.reader)(**self.options)
        annotated = self.concept_source == "annotated"
        if needs.concepts and annotated and corpus.add_concepts:
            corpus.add_concepts()
        if needs.concepts and self.concept_source == "imagenet":
            needs = replace(needs, features=True)
        if recognition:
            self._check_recognizer(needs)
            self.transcriber = self.hearing.follow(recognition, self.transcriber)
        if self.transcriber.rules > 1:
            corpus.tell_ids_apart()
        self.transcriber = self.transcriber.fit(corpus.utterances)
        self.transcriber.read_typed(corpus.utterances)
        recorded = any(u.source.audio for u in corpus.utterances)
        # A table or field file of text alone is read as text, even by a model that can hear.
        tabular = any(u.source.columns for u in corpus.utterances)
        hears = needs.unit == "frames" or bool(recognition and (recorded or not tabular))
        synthetic = hears and not recorded
        self._check(needs, synthetic)
        self.transcriber.check_edits(corpus.utterances)
        splits.check_images_apart(corpus.utterances)

        # Rows with no image are grouped by their phones, so that `Mbwa.` and `mbwa` stay on one side.
        splits_need_phones = self.transcriber.rules > 1 and not all(u.source.image for u in corpus.utterances)
        if hears and not synthetic:
            self._hear(needs, device)
        elif splits_need_phones:
            self.transcriber.transcribe(corpus.utterances)
        self._draw_splits(needs)
        files = self._find_images(needs)
        if synthetic:
            self.hearing.synthesise(corpus, str(self.transcriber.language))
            self._hear(needs, device)
        elif not splits_need_phones and not hears:
            self.transcriber.transcribe(corpus.utterances)
        if not hears:
            self.transcriber.mark_single_words(corpus.utterances)
        if recognition:
            self.hearing.give_phones(corpus, recognition)
        if silent := [u.origin for u in corpus.utterances if not u.input.is_readable]:
            what = "recording" if needs.unit == "frames" else "phones"
            log.warning(f"{len(silent):,} rows have no {what} and are left out: {some(silent, 3)}.")
            if recorded and not hears:
                log.warning("To use their recordings, train model=recognizer and add data.recognizer=RUN.")

        if files and self.backbone:
            from phonvis.data.images.backbone import Backbone, extract  # timm takes seconds to import.

            if needs.concepts and not needs.features:
                log.info("Image features are only for retrieval from pixels. data.backbone=null skips both.")
            self.features = extract(files, Backbone(self.backbone, self.image_size, device))
        self._finish_inputs(needs)
        if needs.concepts and annotated:
            if bare := [u.origin for u in corpus.utterances if not u.input.concepts]:
                log.info(
                    f"{len(bare):,} rows have no concepts, so all their phones are NULL: {some(bare, 2)}."
                )
        elif needs.concepts:
            self._replace_concepts()
        if self.known_files:
            self._teach()
        for note in corpus.notes:
            log.info(note)

    def restore_splits(self) -> None:
        """For data that is only scored: nothing is held out of it, and with no splits it is all test."""
        utterances = self.corpus.utterances
        own = {u.split for u in utterances} - {"train", *self._drawn}
        for utterance in utterances:
            if not own or utterance.split in self._drawn:
                utterance.split = "train" if own else "test"
            utterance.input.word_ends = None  # No row of it is fitted, so none is given its boundaries.
            utterance.input.ends_corrected, utterance.input.corrections = False, ()
        if self.hearing.listening:  # Nor is any given its transcript.
            log.info("Since it is only scored, each row with a recording gets recognised phones.")
        self.hearing.hear_for_scoring(self.corpus)
        self._subsets.clear()
        if not own:
            log.info("Since it is only scored, all its rows are test rows.")
        elif self._drawn:
            log.info("Since it is only scored, nothing is held out.")

    def image_files(self, images: Sequence[str]) -> dict[str, Path]:
        """The files of those images that are at hand."""
        return folders.image_files(
            images, folders.image_folders(self.corpus.image_folders, self.image_folder)
        )

    def utterances(self, *names: str) -> list[Utterance]:
        """Those of these splits that have phones or frames."""
        return [u for u in self.corpus.utterances if u.split in names and u.input.is_readable]

    def fitted_utterances(self) -> list[Utterance]:
        return [u for u in self.utterances(*self.fitted_splits) if u.id not in self._unfitted]

    @cached_property
    def word_counts(self) -> Counter[str]:
        """How often each word occurs in those of the fitted rows that have words."""
        return self.transcriber.count_words(self.fitted_utterances())

    def make_schema(self, needs: Needs) -> Schema:
        fitted = [u.input for u in self.fitted_utterances()]
        if not fitted:
            raise UserError("The corpus has no train rows with phones. Check its split column.")
        if needs.unit == "phones" and needs.min_count == 1:  # Four times as fast as counting them.
            symbols = sorted(set().union(*(row.phones for row in fitted)))
        else:
            counts = count_tokens(fitted, needs.unit)
            symbols = sorted(symbol for symbol, count in counts.items() if count >= needs.min_count)
        if needs.transcripts and not symbols:
            raise UserError(
                "This model learns from transcripts, and no train row with audio has text. Add some."
            )
        if not symbols and needs.unit != "frames":
            raise UserError(f"No word occurs {needs.min_count} times in training. Lower model.min_count.")
        features = self.features if needs.features else None
        return Schema(
            unit=needs.unit,
            symbols=tuple(symbols),
            concept_names=tuple(sorted({c for row in fitted for c in row.concepts or () if needs.concepts})),
            transcriber=self.transcriber,
            espeak=self.transcriber.espeak_version,
            feature_size=features.size if features else 0,
            backbone=features.backbone if features else None,
            known=self.known,
            speech=self.hearing.encoder,
        )

    def bind(self, schema: Schema) -> None:
        self.schema = schema
        self._subsets: dict[tuple[str, ...], Subset] = {}

    def subset(self, *names: str) -> Subset:
        """The utterances of these splits."""
        if names not in self._subsets:
            self._subsets[names] = Subset(self.utterances(*names), self.schema, self.features)
        return self._subsets[names]

    def fitted_rows(self) -> Rows:
        return Subset(self.fitted_utterances(), self.schema, self.features).rows

    def validation_rows(self) -> Rows:
        """There are none if they are fitted on."""
        return (self.subset() if "val" in self.fitted_splits else self.subset("val")).rows

    def fingerprint(self, noise: float | None = None) -> str:
        """Changes with anything in the data that a figure depends on, and not with where it lies.

        Given a rate of `noise`, it is what it would be at that rate.
        """
        noise = self.noise if noise is None else noise
        utterances = self.corpus.utterances
        rows = (
            f"{u.id}\1{u.split}\1{u.source.text}\1{u.source.image}\1{' '.join(u.reference.phones)}\1"
            f"{u.reference.word_ends}{u.input.concepts}{u.reference.gold}"
            for u in utterances
        )
        parts = [digest(rows), self.features and self.features.digest]
        if self.transcriber.rules > 1 or noise or self.fraction < 1 or self.boundaries == "given":
            orders = digest(u.input.translation for u in utterances if u.input.translation)
            parts.append(digest([orders, float(noise), self.fraction, self.boundaries]))
        if self.known_files:
            taught = ((u.input.ends_corrected and u.input.word_ends, u.input.corrections) for u in utterances)
            parts.append(digest([self.known, digest(taught)]))
        if encoder := self.hearing.encoder:
            parts.append(digest([encoder.key, *(u.input.clip for u in utterances)]))
        if listening := self.hearing.listening:
            parts.append(listening.recognition.key)
        return digest(parts)

    def _check(self, needs: Needs, synthetic: bool) -> None:
        utterances, name = self.corpus.utterances, str(self.options.get("path") or f"data={self.reader}")
        lacking.check_corpus(utterances, name, needs, self.concept_source)
        if synthetic:
            lacking.check_speakable(utterances, name, bool(self.transcriber.espeak_version))
        if needs.unit != "phones" and self.noise:
            raise UserError(f"data.noise changes phones, and this model reads {needs.unit}. Leave it out.")
        if self.boundaries == "given" and not needs.takes_boundaries:
            raise UserError("data.boundaries=given: this model has no use for them. Leave it out.")
        if self.known_files and not needs.takes_known:
            raise UserError("data.known: this model has no use for it. Leave it out, or try model=segmental.")

    def _check_recognizer(self, needs: Needs) -> None:
        if self.noise:
            raise UserError("data.recognizer does not go with data.noise. Leave it out.")
        if needs.unit != "phones":
            raise UserError(f"data.recognizer is of no use to a model of {needs.unit}. Leave it out.")

    def _hear(self, needs: Needs, device: str) -> None:
        """Give the inputs their frames. Text becomes a reference, if there is a language to read it by."""
        if needs.transcripts or self.transcriber.language:
            self.transcriber.transcribe(self.corpus.utterances)
            self.transcriber.mark_single_words(self.corpus.utterances)
        self.hearing.give_frames(self.corpus, device)

    def _teach(self) -> None:
        teacher = Teacher(self.corpus.utterances, self.fitted_utterances(), self.transcriber)
        for path in self.known_files:
            teacher.read(path)
        self.known = tuple(teacher.words[phones] for phones in sorted(teacher.words))
        if self.known or teacher.corrected:
            self.corpus.notes.append(
                f"The model is given {sum(word.vouched for word in self.known):,} known words and "
                f"corrections to {len(teacher.corrected):,} rows, which help its scores."
            )

    def _draw_splits(self, needs: Needs) -> None:
        present = {u.split for u in self.corpus.utterances}
        self._drawn = [s for s in needs.splits if s not in present and s not in self.fitted_splits]
        if needs.transcripts and present != {"train"}:  # Transcripts are too dear to hold out twice.
            self._drawn = []
        if self._drawn and "train" in present:
            splits.hold_out(self.corpus, self._drawn)

    def _find_images(self, needs: Needs) -> dict[str, Path]:
        """Read the user's features, or else return the image files to compute them from."""
        images = list(dict.fromkeys(u.source.image for u in self.corpus.utterances if u.source.image))
        files: dict[str, Path] = {}
        if self.feature_file:
            self.features = read_npz(self.feature_file, images)
            present, source = set(self.features.rows), str(self.feature_file)
        elif self.backbone:
            folders.check_folder(self.image_folder)
            places = folders.image_folders(self.corpus.image_folders, self.image_folder)
            files = folders.image_files(images, places)
            present, source = set(files), str(places[0]) if places else "the corpus's folder"
        elif needs.features:
            raise UserError("This model needs image features. Give data.backbone or data.features.")
        if needs.features:
            self.corpus.utterances = splits.with_images(self.corpus.utterances, present, source)
        return files

    def _finish_inputs(self, needs: Needs) -> None:
        """Add what the inputs have besides their phones, and what the user chose to do to those."""
        utterances = self.corpus.utterances
        for utterance in utterances:
            utterance.input.image = utterance.source.image
        self.transcriber.read_concepts(utterances)
        if needs.unit == "words":
            self.transcriber.read_words(utterances)
        if needs.transcripts:
            for utterance in self.fitted_utterances():
                utterance.input.phones = utterance.reference.phones if utterance.split == "train" else ()
        if self.noise:
            noise = Noise(self.noise, utterances)
            for utterance in utterances:
                noise.apply(utterance)
            self.corpus.notes.append(f"{self.noise:.1%} of the input's phones are changed, dropped or added.")
        if self.fraction < 1:  # After the noise, so that it changes none of that.
            self._unfitted = splits.keep_fraction(self.corpus, self.fraction, self.fitted_splits)
        if self.boundaries == "given":
            marked = [u for u in self.fitted_utterances() if u.reference.word_ends and not u.recognized]
            for utterance in marked:
                utterance.input.word_ends = utterance.true_ends()
            self.corpus.notes.append(f"The model is given the word boundaries of {len(marked):,} rows.")

    def _replace_concepts(self) -> None:
        """Gold labels name the corpus's own concepts, so they go with them."""
        found: dict[str, tuple[str, ...]] = {}
        if self.concept_source == "imagenet" and self.features:
            from phonvis.data.images.imagenet import classify

            if not self.backbone:
                raise UserError("data.concepts=imagenet needs a classifier. Give data.backbone.")
            found = classify(self.features, self.backbone)
            if self.feature_file:
                log.warning(f"data.features is taken to be from {self.backbone}. If not, set data.backbone.")
            self.corpus.notes.append(f"The concepts are the ImageNet classes that {self.backbone} sees.")
        for utterance in self.corpus.utterances:
            utterance.input.concepts, utterance.input.translation = found.get(utterance.group, ()), None
            utterance.reference.gold = None
