"""`python -m benchmarks.grown ROWS OUTPUT [--table TABLE]`: a table of any number of distinct rows.

Each is a row of the given table, with every gold phrase swapped for one drawn from the same split. So
lengths, words and concepts are as frequent as they were. With no table, the language is an invented one.
"""

import argparse
import random
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, cycle, groupby
from pathlib import Path
from typing import NamedTuple

from phonvis.data.delimited import read_rows, write_cells
from phonvis.data.readers.table import LAYOUT
from phonvis.data.utterance import NULL

SPLITS = ("train",) * 6 + ("val", "test")
PHONE = re.compile(r"[^\s|]+(?: \|)?")  # With the word boundary after it, if there is one.
MOST_TRIES = 1000
INVENTED_ROWS = 8000
# For each kind of invented word: how many there are, and their most syllables.
INVENTED_WORDS = {"opener": (3, 1), "modifier": (1000, 3), "noun": (3000, 3), "link": (1000, 2)}


class Phrase(NamedTuple):
    label: str
    phones: Sequence[str]


class Row(NamedTuple):
    split: str
    phrases: Sequence[Phrase]


def labelled_rows(table: Path) -> list[Row]:
    """Those that have phones and gold."""
    rows = []
    for _, cells in read_rows(table, LAYOUT):
        if (line := cells.get("phones")) and (gold := cells.get("gold", "").replace("|", " ").split()):
            phones = zip(gold, PHONE.findall(f"{line} |" if "|" in line else line), strict=True)
            phrases = [Phrase(label, [p for _, p in run]) for label, run in groupby(phones, lambda p: p[0])]
            rows.append(Row(cells.get("split") or SPLITS[len(rows) % len(SPLITS)], phrases))
    return rows


def invented_rows() -> list[Row]:
    """Phrases of `opener [modifier] noun`, with linking words between them. Words follow Zipf's law."""
    chance = random.Random(0)

    def invent(syllables: int) -> list[str]:
        count = chance.randint(1, syllables)
        *inner, last = [chance.choice(kind) for kind in ("ptkbdgmnszflrwjh", "aeiouy") * count + ("nslrk",)]
        return [*inner, f"{last} |"]

    lexicon = {kind: [invent(most) for _ in range(count)] for kind, (count, most) in INVENTED_WORDS.items()}
    weights = {kind: list(accumulate(1 / (n + 2) for n in range(len(lexicon[kind])))) for kind in lexicon}

    def draw(kind: str) -> list[str]:
        return chance.choices(lexicon[kind], cum_weights=weights[kind])[0]

    def phrases() -> Iterator[Phrase]:
        for number in range(chance.randint(2, 4)):
            if number:
                yield Phrase(NULL, draw("link"))
            noun, modifier = draw("noun"), draw("modifier") if chance.random() < 0.5 else []
            yield Phrase("".join(noun).strip(" |").upper(), draw("opener") + modifier + noun)

    return [Row(SPLITS[number % len(SPLITS)], list(phrases())) for number in range(INVENTED_ROWS)]


def grow(rows: Sequence[Row], count: int, path: Path) -> Path:
    """Write `count` rows, each with an image of its own."""
    chance, pools = random.Random(0), {row.split: [] for row in rows}
    for row in rows:
        pools[row.split] += [phrase for phrase in row.phrases if phrase.label != NULL]
    patterns = cycle(chance.sample(rows, len(rows)))
    table: dict[str, tuple[str, ...]] = {}
    tries = 0
    while len(table) < count:
        split, pattern = next(patterns)
        phrases = [phrase if phrase.label == NULL else chance.choice(pools[split]) for phrase in pattern]
        phones = " ".join(phone for phrase in phrases for phone in phrase.phones).removesuffix(" |")
        if (key := phones.replace(" |", "")) not in table:
            concepts = " ".join(sorted({phrase.label for phrase in phrases} - {NULL}))
            gold = " ".join(phrase.label for phrase in phrases for _ in phrase.phones)
            table[key], tries = (str(len(table)), f"{len(table)}.jpg", split, phones, concepts, gold), 0
        elif (tries := tries + 1) == MOST_TRIES:
            raise SystemExit(
                f"The table's phrases make only {len(table):,} distinct rows. Give a larger one."
            )
    write_cells(path, [("id", "image", "split", "phones", "concepts", "gold"), *table.values()])
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.grown")
    parser.add_argument("rows", type=int)
    parser.add_argument("output", type=Path)
    parser.add_argument("--table", type=Path, help="with phones and gold")
    given = parser.parse_args()
    source = labelled_rows(given.table) if given.table else invented_rows()
    if not source:
        parser.error(f"{given.table} has no row with phones and gold")
    grow(source, given.rows, given.output)
