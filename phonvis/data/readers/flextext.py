"""FLEx's interlinear texts, exported as .flextext."""

from pathlib import Path

from phonvis.data.corpus import Corpus
from phonvis.data.field import ANY_TIERS, Tiers
from phonvis.data.readers.field import read_format


def read(*, path: Path | list[Path], tiers: Tiers = ANY_TIERS) -> Corpus:
    return read_format("flextext", path, tiers)
