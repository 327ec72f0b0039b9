"""Models that give each phone to one of its utterance's concepts, or to NULL."""

import logging
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from phonvis.data.alignment import Alignment, Gloss
from phonvis.data.batching import Rows
from phonvis.data.schema import Needs, Schema
from phonvis.data.segments import cut, spans
from phonvis.data.utterance import NULL, Input
from phonvis.em.glossing.bitext import Sentence
from phonvis.em.glossing.glosser import Glosser
from phonvis.em.glossing.listed import gloss, listed_concepts
from phonvis.memory import give_back, uncollected
from phonvis.models.base import Model, Outcome
from phonvis.progress import progress

log = logging.getLogger(__name__)

ROWS_AT_ONCE = 2048
DROPPED = np.empty((0, 0))


class Aligner(Model):
    """A subclass gives `align` and `score`. Metrics, lexicons and `predict` are built on those alone."""

    needs = Needs(concepts=True, takes_boundaries=True)
    scored_by: ClassVar[Sequence[str | Callable[..., Outcome]]] = ("discovery", "concept_retrieval")

    def align(self, rows: Rows) -> list[Alignment]:
        raise NotImplementedError

    def score(self, rows: Rows, concept_sets: Sequence[np.ndarray]) -> Tensor:
        """rows × sets: how well each set of concept ids suits each utterance, the higher the better."""
        raise NotImplementedError

    def score_to_rank(self, rows: Rows, concept_sets: Sequence[np.ndarray], answers: Sequence[int]) -> Tensor:
        """`score`, but a set that scores below a row's answer may get any value below the answer's."""
        return self.score(rows, concept_sets)

    @property
    def glosser(self) -> Glosser | None:
        """With none, a word's concept is read off the labels of its phones."""
        return None

    @uncollected()
    def find_words(self, rows: Rows, soft: Container[int] | None = None) -> list[Alignment]:
        """`align`, with all that the user gave of each row kept, and with each word's own concept.

        If `soft` names some rows, only they are sure to keep their `probabilities` and `evidence`, which are
        most of the memory where rows have many concepts.
        """
        give_back()
        found = self._align_in_parts(rows, soft if self.glosser else None)
        cuts = [
            _kept_ends(row, alignment.word_ends) for row, alignment in zip(rows.inputs, found, strict=True)
        ]
        if self.glosser:
            glosses = gloss(self.glosser, list(map(_sentence, rows.inputs, cuts)), rows.schema.known)
        else:
            glosses = list(map(_glosses_by_labels, rows.inputs, found, cuts))
        give_back()
        return [
            replace(alignment, word_ends=ends, glosses=_corrected(row, ends, of_row))
            for row, alignment, ends, of_row in zip(rows.inputs, found, cuts, glosses, strict=True)
        ]

    def _align_in_parts(self, rows: Rows, soft: Container[int] | None) -> list[Alignment]:
        found: list[Alignment] = []
        with progress("Aligning", len(rows)) as advance:
            for start in range(0, len(rows), ROWS_AT_ONCE):
                part = rows.select(range(start, min(start + ROWS_AT_ONCE, len(rows))))
                for index, alignment in enumerate(self.align(part), start):
                    if soft is not None and index not in soft:
                        alignment = replace(alignment, probabilities=DROPPED, evidence=DROPPED)
                    found.append(alignment)
                advance(len(part))
        return found


class EMAligner(Aligner):
    """An epoch is one iteration over all the rows. What it learns goes in buffers or in extra state."""

    converged: Tensor

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.automatic_optimization = False
        self.register_buffer("converged", torch.tensor(False))

    def iterate(self, rows: Rows) -> float:
        """Improve the model once, and set `converged` if that is enough. Return the log-likelihood."""
        raise NotImplementedError

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, rows: Rows) -> None:
        self.record({"train/log_likelihood_per_phone": self.iterate(rows) / sum(map(len, rows.phones))})
        self.optimizers().step()  # type: ignore[union-attr]  # Lightning's stand-in, which counts the step.
        self.trainer.should_stop |= bool(self.converged)


class WordAligner(EMAligner):
    """It finds whole words. A glosser, fitted after its last epoch, gives each of them its own concept."""

    needs = Needs(concepts=True, works_alone=True, takes_boundaries=True, takes_known=True)

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.glossing = GlosserState()

    @property
    def glosser(self) -> Glosser | None:
        return self.glossing.glosser

    def find_words(self, rows: Rows, soft: Container[int] | None = None) -> list[Alignment]:
        if self.glosser is None:
            log.info(
                "This checkpoint has no glosser, as it is of format 1 or not a run's last. "
                "So only the head of each phrase has a concept."
            )
        return super().find_words(rows, soft)

    def word_ends(self, rows: Rows) -> list[Sequence[int]]:
        """Those of `align`. A subclass may have a quicker way."""
        return [alignment.word_ends for alignment in self._align_in_parts(rows, soft=())]

    @uncollected()
    def fit_glosser(self, rows: Rows) -> None:
        give_back()
        sentences = []
        if any(row.concepts for row in rows.inputs) or rows.schema.known:
            cuts = map(_kept_ends, rows.inputs, self.word_ends(rows))
            sentences = list(map(_sentence, rows.inputs, cuts))
            sentences += [example for row in rows.inputs for example in _examples(row)]
        self.glossing.glosser = glosser = Glosser.fit(sentences, listed_concepts(rows.schema.known))
        if language := glosser.lemmatise.language:
            log.info(f"The concepts are read as words of the language '{language}', and grouped by lemma.")

    def training_step(self, rows: Rows) -> None:
        self.glossing.glosser = None  # That of a resumed run is for words that are about to change.
        super().training_step(rows)
        self._fitted_rows = rows

    def on_train_epoch_end(self) -> None:
        if self.trainer.should_stop or self.current_epoch + 1 == self.trainer.max_epochs:
            self.fit_glosser(self._fitted_rows)


class GlosserState(torch.nn.Module):
    """Takes a glosser into the checkpoint, as tensors and plain values."""

    glosser: Glosser | None = None

    def get_extra_state(self) -> dict[str, Any] | None:
        if self.glosser is None:
            return None
        state = self.glosser.state()
        return {key: torch.tensor(v) if isinstance(v, np.ndarray) else v for key, v in state.items()}

    def set_extra_state(self, state: dict[str, Any] | None) -> None:
        self.glosser = None
        if state is not None:
            arrays = {key: v.cpu().numpy() for key, v in state.items() if isinstance(v, Tensor)}
            self.glosser = Glosser.from_state(state | arrays)


def _kept_ends(row: Input, found: Sequence[int]) -> list[int]:
    """The user's boundaries, or else the model's. In either case, each corrected word is whole."""
    ends = set(map(int, row.word_ends or found))
    for start, end, _ in row.corrections:
        ends = (ends - set(range(start, end))) | {start, end}
    return sorted(ends - {0})


def _sentence(row: Input, ends: Sequence[int]) -> Sentence:
    return Sentence(cut(row.phones, ends), row.translation or row.concepts or (), bool(row.translation))


def _examples(row: Input) -> list[Sentence]:
    """Each corrected word with its gloss, as one more piece of evidence for the word's other occurrences."""
    return [
        Sentence([row.phones[start:end]], [text if text in (row.concepts or ()) else text.lower()], False)
        for start, end, text in row.corrections
        if text and text != NULL
    ]


def _glosses_by_labels(row: Input, alignment: Alignment, ends: Sequence[int]) -> list[Gloss]:
    names, own_words = (None, *(row.concepts or ())), set(spans(alignment.word_ends))
    glosses = []
    for start, end in spans(ends):
        probabilities = alignment.probabilities[start:end].mean(0)
        if (start, end) not in own_words:
            column = int(probabilities.argmax())
        else:
            column = int(alignment.labels[start]) if alignment.naming[start] else 0
        glosses.append(Gloss(names[column], float(probabilities[column]) if row.concepts else 0.0))
    return glosses


def _corrected(row: Input, ends: Sequence[int], glosses: list[Gloss]) -> list[Gloss]:
    for _, end, text in row.corrections:
        if text is not None:
            glosses[ends.index(end)] = Gloss(None if text == NULL else text, 1.0, corrected=True)
    return glosses
