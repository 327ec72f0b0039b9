"""Drawing held-out splits, and leaving out the rows whose image is missing."""

import logging
import math
from collections import Counter
from collections.abc import Container, Sequence

from phonvis.data.cache import digest
from phonvis.data.corpus import Corpus
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError, some

log = logging.getLogger(__name__)

MAX_LOST = 0.01


def shuffled_groups(utterances: Sequence[Utterance]) -> list[str]:
    """The groups in an order that looks random, yet depends neither on a seed nor on the rows' order."""
    return sorted({u.group for u in utterances}, key=lambda group: digest([group]))


def hold_out(corpus: Corpus, splits: Sequence[str], most: int = 1000) -> None:
    """Move an eighth of the training groups, up to `most`, into each of `splits`."""
    train = [u for u in corpus.utterances if u.split == "train"]
    groups = shuffled_groups(train)
    size = min(most, max(1, len(groups) // 8))
    kind = "images" if any(u.source.image for u in train) else "distinct utterances"
    names = " and ".join(splits)
    if len(groups) <= size * len(splits):
        raise UserError(f"The corpus has {len(groups)} {kind} to train on: too few to hold out {names}.")
    moved = {group: splits[index // size] for index, group in enumerate(groups[: size * len(splits)])}
    for utterance in train:
        utterance.split = moved.get(utterance.group, "train")
    each = " each" if len(splits) > 1 else ""
    corpus.notes.append(f"The corpus has no {names} split, so {size:,} training {kind}{each} are held out.")


def keep_fraction(corpus: Corpus, fraction: float, fitted: Sequence[str]) -> set[str]:
    """Drop all but a `fraction` of the training groups. A smaller fraction keeps some of a larger one's.

    Other `fitted` splits stay whole, to be scored. Returns the ids of their rows that are not to be fitted.
    """
    spare: list[Utterance] = []
    for split in fitted:
        utterances = [u for u in corpus.utterances if u.split == split]
        groups = shuffled_groups(utterances)
        kept = set(groups[: math.ceil(round(fraction * len(groups), 6))])
        spare += [u for u in utterances if u.group not in kept]
    dropped = {u.id for u in spare if u.split == "train"}
    total = sum(u.split in fitted for u in corpus.utterances)
    corpus.utterances = [u for u in corpus.utterances if u.id not in dropped]
    corpus.notes.append(
        f"With data.fraction={fraction:g}, {total - len(spare):,} of {total:,} rows are fitted."
    )
    return {u.id for u in spare} - dropped


def check_images_apart(utterances: Sequence[Utterance]) -> None:
    first: dict[str, Utterance] = {}
    for u in utterances:
        if u.source.image and (other := first.setdefault(u.source.image, u)).split != u.split:
            raise UserError(
                f"{u.origin}: {u.source.image} is in {u.split} here, but in {other.split} at {other.origin}. "
                "Keep each image in one split."
            )


def with_images(utterances: Sequence[Utterance], present: Container[str], source: str) -> list[Utterance]:
    """The utterances whose image is present. Too large a loss would change what the figures mean."""
    lost = [u for u in utterances if u.source.image not in present]
    totals = Counter(u.split for u in utterances)
    for split, count in Counter(u.split for u in lost).items():
        names = list(
            dict.fromkeys(u.source.image or f"none named at {u.origin}" for u in lost if u.split == split)
        )
        what = f"{count:,} of {totals[split]:,} {split} captions have no image in {source}: {some(names)}."
        if count > MAX_LOST * totals[split]:
            raise UserError(f"{what} That is over 1%. Check data.images=DIR or data.features=FILE.")
        log.warning(f"{what} They are left out.")
    return [u for u in utterances if u.source.image in present]
