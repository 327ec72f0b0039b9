"""What a run keeps of its corpus besides its tables, so that a draft can be read from its folder alone."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

from phonvis.data.utterance import Utterance

DETAILS = "sources"  # The name under which a run keeps `source_details`.
UTTERANCE_COLUMNS = ("id", "text", "translation", "concepts")


def source_details(utterances: Sequence[Utterance], gloss_language: str | None) -> dict[str, Any]:
    """A table names its recordings from its own folder, and its times as they were typed. These are exact."""
    recordings = {}
    for utterance in utterances:
        source = utterance.source
        if source.audio and not math.isnan((source.start or 0) + (source.end or 0)):
            recordings[_as_in_a_table(utterance.id)] = str(source.audio.absolute()), source.start, source.end
    recognized = [_as_in_a_table(u.id) for u in utterances if u.recognized]
    return {"gloss_language": gloss_language, "recordings": recordings, "recognized": recognized}


def utterance_table(utterances: Sequence[Utterance]) -> list[dict[str, Any]]:
    """The rows of utterances.tsv, which a spotter writes in place of alignments.tsv."""
    return [
        {
            "text": u.source.text,
            "concepts": " ".join(u.input.concepts or ()),
            **(u.source.columns or {}),
            "id": u.id,
        }
        for u in utterances
    ]


def _as_in_a_table(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip()
