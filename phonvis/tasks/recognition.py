"""A saved recogniser at work: as the front end of another model, on new recordings, and under test."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonvis.data.cache import cache_folder, digest
from phonvis.data.dataset import Dataset
from phonvis.data.schema import FIRST
from phonvis.data.speech.recognition import Heard
from phonvis.data.speech.rows import FrameRows
from phonvis.data.store import Store
from phonvis.data.utterance import Input, Utterance
from phonvis.errors import UserError
from phonvis.models.base import Outcome
from phonvis.models.recognizer import Recognizer
from phonvis.progress import progress
from phonvis.runs import checkpoint
from phonvis.runs.checkpoint import Checkpoint

log = logging.getLogger(__name__)

CLIPS_SAVED_AT_ONCE = 256
LEAST_PHONES_TO_TIME = 800  # In its transcripts. With fewer, it may not learn what a pause is.
RECOGNITION_RULES = 1  # Raised when the same weights and frames come to give other phones or times.


class SavedRecognizer:
    """A `Recognition`. What it hears is cached: for each phone, its id, its start and its end."""

    def __init__(self, saved: Checkpoint) -> None:
        if not isinstance(saved.model, Recognizer):
            raise UserError(
                f"{saved.path} holds {saved.metadata.model['name']}. Give a run of model=recognizer."
            )
        self.saved, self.model, self.schema = saved, saved.model, saved.metadata.schema
        assert self.schema.speech
        self.speech, self.transcriber = self.schema.speech, self.schema.transcriber
        weights = (
            hashlib.sha256(t.cpu().numpy().tobytes()).hexdigest() for t in self.model.state_dict().values()
        )
        self.key = digest([sorted(saved.metadata.model.items()), self.schema.symbols, *weights])

    def recognise(self, clips: Sequence[Input]) -> list[Heard]:
        def compute(indices: Sequence[int]) -> list[np.ndarray]:
            rows = FrameRows([clips[index] for index in indices], self.schema)
            return list(map(self._timed, rows.tokens, self.model.recognise(rows)))

        tables = self._cached("Recognising", [str(clip.clip) for clip in clips], compute)
        symbols = self.schema.symbols
        return [Heard(tuple(symbols[int(i) - FIRST] for i in table[:, 0]), table[:, 1:]) for table in tables]

    def time_transcripts(self, clips: Sequence[Input], utterances: Sequence[Utterance]) -> list[Heard]:
        """Forced alignment. Where a transcript marks its words, pauses fall only between them."""
        texts = [u.reference for u in utterances]
        if texts and (learned := int((self.model.language.text >= FIRST).sum())) < LEAST_PHONES_TO_TIME:
            log.warning(
                f"The recogniser learned from only {learned:,} phones, so its times may be far out, most of "
                "all beside a pause. One that learned from more, even of another language, may do better."
            )

        def compute(indices: Sequence[int]) -> list[np.ndarray]:
            encode = self.schema.vocabulary.encode
            return [
                self._timed(clips[i].frames, np.array(encode(texts[i].phones)), texts[i].word_ends)
                for i in indices
            ]

        keys = [digest([c.clip, text.phones, text.word_ends]) for c, text in zip(clips, texts, strict=True)]
        tables = self._cached("Timing transcripts", keys, compute)
        return [Heard(text.phones, table[:, 1:]) for text, table in zip(texts, tables, strict=True)]

    def fitted_among(self, utterances: Sequence[Utterance]) -> int:
        return self.saved.fitted_among(utterances)

    def _timed(self, frames: Any, ids: np.ndarray, word_ends: Sequence[int] | None = None) -> np.ndarray:
        return np.column_stack([ids, self.model.timer(frames, ids, word_ends)])

    def _cached(
        self, task: str, keys: Sequence[str], compute: Callable[[Sequence[int]], list[np.ndarray]]
    ) -> list[np.ndarray]:
        """`compute` gives the tables of the keys at some indices."""
        store = Store(cache_folder() / "recognized" / digest([self.key, RECOGNITION_RULES]), "float32")
        index_of = {key: index for index, key in enumerate(keys)}

        def fill(missing: list[str]) -> None:
            with progress(task, len(missing)) as advance:
                for start in range(0, len(missing), CLIPS_SAVED_AT_ONCE):
                    some = missing[start : start + CLIPS_SAVED_AT_ONCE]
                    store.append(dict(zip(some, compute([index_of[key] for key in some]), strict=True)))
                    advance(len(some))

        store.complete(keys, fill)
        values = store.values()
        return [values[store.places[key]].reshape(-1, 3).astype(float) for key in keys]


def recognizer_for(
    settings: Mapping[str, Any], device: str, user: Checkpoint | None = None
) -> SavedRecognizer | None:
    """The one that the data's settings name. A saved `user` of it has a copy, so its run may be gone."""
    if not (named := settings.get("recognizer")):
        return None
    if user and user.metadata.recognizer and str(named) == str(user.metadata.data["recognizer"]):
        saved = checkpoint.opened(user.metadata.recognizer, user.path)
    else:
        saved = checkpoint.load(Path(named))
    saved.model.to(device)
    return SavedRecognizer(saved)


def score_phone_errors(model: Recognizer, data: Dataset, splits: Sequence[str]) -> Outcome:
    """The edits that turn the recognised phones into the transcripts, over the phones of those."""
    outcome = Outcome()
    for split in splits:
        subset = data.subset(split)
        subset = subset.select(index for index, u in enumerate(subset.utterances) if u.reference.phones)
        if not len(subset):
            continue
        heard = [[model.schema.symbols[i - FIRST] for i in ids] for ids in model.recognise(subset.rows)]
        due = [u.reference.phones for u in subset.utterances]
        edits, phones = list(map(Levenshtein.distance, heard, due)), list(map(len, due))
        figures = {"phone_error_rate": sum(edits) / sum(phones), "transcribed_utterances": len(due)}
        by_row = subset.identity() | {"edits": edits, "phones": phones}
        outcome.add(Outcome(figures, {"phone_errors": by_row}), f"{split}/")
    if not outcome.figures:
        log.info("There is no phone error rate, since no row that is held out has text.")
    return outcome
