"""A spotter at work: its scores, its tables, and a search of recordings for words."""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from phonvis.data.corpus import SPLITS
from phonvis.data.dataset import Dataset
from phonvis.data.delimited import write_rows
from phonvis.data.subset import Subset
from phonvis.data.text import spelling
from phonvis.errors import UserError, suggest
from phonvis.lexicon import sources
from phonvis.lexicon.clips import CLIP_COLUMNS, Clip, Table, clip_lexicon, clips_of, ranked, word_rows
from phonvis.lexicon.table import LEXICON_COLUMNS
from phonvis.lexicon.words import WORD_COLUMNS
from phonvis.models.base import Outcome
from phonvis.models.grounding import ranks_by_row
from phonvis.models.spotter import Spotter


def score_spotting(model: Spotter, data: Dataset, splits: Sequence[str]) -> Outcome:
    """Retrieval of each held-out row's own translation, and the words of all rows."""
    outcome = Outcome()
    for split in splits:
        subset = data.subset(split)
        subset = subset.select(i for i, u in enumerate(subset.utterances) if u.input.concepts)
        if len(subset):
            retrieval = model.retrieve(subset.rows)
            details = {"retrieval": subset.identity() | ranks_by_row(retrieval)}
            outcome.add(Outcome(retrieval.compute(), details), f"{split}/from_concepts/")
    clips = spot(model, data.subset(*SPLITS))
    entries, best = clip_lexicon(clips, data.utterances(*SPLITS), model.lemma_of)
    outcome.tables["words"] = word_rows(clips), WORD_COLUMNS
    outcome.tables["lexicon"] = entries, LEXICON_COLUMNS
    outcome.tables["clips"] = best, CLIP_COLUMNS
    outcome.tables["utterances"] = sources.utterance_table(data.corpus.utterances), sources.UTTERANCE_COLUMNS
    outcome.details[sources.DETAILS] = sources.source_details(data.corpus.utterances, model.lemmas.language)
    return outcome


def spot(model: Spotter, subset: Subset) -> list[Clip]:
    """Where each row says the words of its translation or, if it has none, the words that the model hears."""
    utterances = list(subset.utterances)
    bare = [index for index, u in enumerate(utterances) if not u.input.concepts]
    for index, heard in zip(bare, model.heard(subset.select(bare).rows), strict=True):
        utterances[index] = replace(utterances[index], input=replace(utterances[index].input, concepts=heard))
    alignments = model.find_words(Subset(utterances, subset.schema).rows)
    return clips_of(list(zip(utterances, alignments, strict=True)))


def find(model: Spotter, subset: Subset, words: Sequence[str], top: int) -> dict[str, list[Clip]]:
    """For each word, the `top` utterances that most likely say it, and where. Translations are not read."""
    if type(top) is not int or top < 1:
        raise UserError(f"top={top}: give a whole number above 0.")
    concepts = {word: _concept(model, word) for word in words}
    spots = model.locate(subset.rows, list(concepts.values()))
    found = {}
    for column, word in enumerate(concepts):
        places = zip(subset.utterances, (of_row[column] for of_row in spots), strict=True)
        best = heapq.nlargest(top, places, key=lambda place: place[1].probability)
        found[word] = [Clip.of(word, u, spot.start, spot.end, spot.probability) for u, spot in best]
    return found


def write_spotted(model: Spotter, data: Dataset, output: Path, words: Path | None) -> None:
    """The input's rows with a column `spotted`, and in `words` the time of each word."""
    clips = spot(model, data.subset(*SPLITS))
    by_row: dict[str, list[str]] = {}
    for clip in clips:
        by_row.setdefault(clip.id, []).append(clip.concept)
    table: Table = [
        {**(u.source.columns or {}), "id": u.id, "spotted": " ".join(by_row.get(u.id, ()))}
        for u in data.corpus.utterances
    ]
    write_rows(output, table)
    if words:
        write_rows(words, word_rows(clips), WORD_COLUMNS)


def write_found(model: Spotter, data: Dataset, words: Sequence[str], top: int, output: Path) -> None:
    found = find(model, data.subset(*SPLITS), words, top)
    write_rows(output, [row for word, clips in found.items() for row in ranked(word, clips)], CLIP_COLUMNS)


def _concept(model: Spotter, word: str) -> str:
    """The word as the model knows it: a label as it is, or else as a translation would give it."""
    for concept in (word, " ".join(spelling.words(word))):
        if model.knows(concept):
            return concept
    advice = suggest(word.lower(), model.schema.concept_names)
    raise UserError(f"'{word}' is in none of the translations that the model learned from. {advice}")
