"""Words that were found in recordings with no transcript. They have times, and no spelling."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from phonvis.data.alignment import Alignment
from phonvis.data.segments import spans
from phonvis.data.speech import FRAME_SECONDS
from phonvis.data.utterance import Utterance
from phonvis.lexicon.confidence import MOST_CONFIDENT
from phonvis.lexicon.entries import usual_spelling
from phonvis.lexicon.words import Word

BEST_CLIPS = 5  # For each entry.
DOUBTING_ROWS = 5  # An entry counts as unheard in this many more rows, so that a rare one is less sure.
CLIP_COLUMNS = ("concept", "rank", "id", "audio", "start", "end", "confidence")
Table = list[dict[str, Any]]


class Clip(NamedTuple):
    """Where a word of the translations is said."""

    concept: str
    id: str  # Of the utterance.
    audio: str
    start: float  # Seconds in the recording.
    end: float
    confidence: float

    @classmethod
    def of(cls, concept: str, utterance: Utterance, start: int, end: int, probability: float) -> "Clip":
        """`start` and `end` count the utterance's frames."""
        source = utterance.source
        times = (round((source.start or 0) + frame * FRAME_SECONDS, 3) for frame in (start, end))
        confidence = round(min(probability, MOST_CONFIDENT), 4)
        return cls(concept, utterance.id, str(source.audio), next(times), next(times), confidence)


def clips_of(aligned: Sequence[tuple[Utterance, Alignment]]) -> list[Clip]:
    """The words that have a concept, in order, from alignments of frames."""
    return [
        Clip.of(
            Word(u, alignment, start, end, (), "", gloss).written_concept, u, start, end, gloss.probability
        )
        for u, alignment in aligned
        for (start, end), gloss in zip(spans(alignment.word_ends), alignment.glosses, strict=True)
        if gloss.concept is not None
    ]


def word_rows(clips: Sequence[Clip]) -> Table:
    """The rows of words.tsv."""
    empty = dict.fromkeys(("from", "to", "word"))
    return [
        {
            "id": c.id,
            **empty,
            "start": c.start,
            "end": c.end,
            "concept": c.concept,
            "confidence": c.confidence,
        }
        for c in clips
    ]


def ranked(concept: str, clips: Sequence[Clip]) -> Table:
    """Rows with CLIP_COLUMNS, for clips that are in order."""
    return [clip._asdict() | {"concept": concept, "rank": rank} for rank, clip in enumerate(clips, 1)]


def clip_lexicon(
    clips: Sequence[Clip], utterances: Sequence[Utterance], lemma_of: Callable[[str], str]
) -> tuple[Table, Table]:
    """The rows of lexicon.tsv, and those of clips.tsv: the best clips of each entry.

    An entry's confidence is the mean of its word's, over the rows whose translation has it.
    """
    lemmas = {u.id: set(map(lemma_of, u.input.concepts)) for u in utterances if u.input.concepts}
    rows_with = Counter(lemma for of_row in lemmas.values() for lemma in of_row)
    by_lemma: dict[str, list[Clip]] = {}
    for clip in clips:
        if (lemma := lemma_of(clip.concept)) in lemmas.get(clip.id, ()):
            by_lemma.setdefault(lemma, []).append(clip)
    entries = []
    for lemma, found in by_lemma.items():
        best = sorted(found, key=lambda clip: -clip.confidence)[:BEST_CLIPS]
        spellings: dict[str, list[str]] = {}
        for clip in found:
            spellings.setdefault(clip.concept.lower(), []).append(clip.concept)
        counts = Counter({usual_spelling(forms): len(forms) for forms in spellings.values()}).most_common()
        row: dict[str, Any] = {
            "concept": counts[0][0].lower(),
            "count": len(found),
            "confidence": round(
                sum(clip.confidence for clip in found) / (rows_with[lemma] + DOUBTING_ROWS), 4
            ),
            "example_id": best[0].id,
            "example": f"{best[0].start:.2f} to {best[0].end:.2f} s",
            "translations": "; ".join(f"{spelling} ({count})" for spelling, count in counts),
        }
        entries.append((row, best))
    entries.sort(key=lambda entry: (-entry[0]["confidence"], -entry[0]["count"], entry[0]["concept"]))
    return [row for row, _ in entries], [
        line for row, best in entries for line in ranked(row["concept"], best)
    ]
