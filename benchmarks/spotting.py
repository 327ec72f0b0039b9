"""How often a spotter's best clips say the right word. `python -m benchmarks.spotting --help`"""

import argparse
from collections import defaultdict
from pathlib import Path

from phonvis.data.delimited import Layout, read_rows
from phonvis.em.glossing.lemmas import Lemmas

ENTRIES = 100


def read(path: Path, *columns: str) -> list[dict[str, str]]:
    layout = Layout(dict.fromkeys(columns, ()), [[column] for column in columns])
    return [dict(row.cells) for row in read_rows(path, layout)]


def items(cell: str) -> list[str]:
    """Those of a cell such as `went (12); go (3)`."""
    return [item.rpartition(" (")[0].lower() for item in cell.split("; ")]


def right_clips(run: Path, lexicon: Path, times: Path) -> list[bool]:
    """For each clip of the run's first entries: is it centred in a word that `lexicon` gives its concept?

    Clips of rows that have no word times are left out.
    """
    entries = read(lexicon, "forms", "translations")
    lemma = Lemmas.of(word for entry in entries for word in items(entry["translations"]))
    pairs = {
        (form, lemma(word))
        for entry in entries
        for form in items(entry["forms"])
        for word in items(entry["translations"])
    }
    words = defaultdict(list)
    for row in read(times, "id", "start", "end", "word"):
        words[row["id"]].append((float(row["start"]), float(row["end"]), row["word"].lower()))
    first = {entry["concept"] for entry in read(run / "lexicon.tsv", "concept")[:ENTRIES]}
    right = []
    for clip in read(run / "clips.tsv", "concept", "id", "start", "end"):
        if clip["concept"] in first and clip["id"] in words:
            centre = (float(clip["start"]) + float(clip["end"])) / 2
            said = [word for start, end, word in words[clip["id"]] if start <= centre < end]
            right.append(any((word, lemma(clip["concept"])) in pairs for word in said))
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a spotter's run folder")
    parser.add_argument("lexicon", type=Path, help="the lexicon.tsv of a run on the same rows' transcripts")
    parser.add_argument("times", type=Path, help="a table of id, start, end and word")
    right = right_clips(**vars(parser.parse_args()))
    print(f"{sum(right)} of {len(right)} clips are right: {sum(right) / len(right):.3f}")


if __name__ == "__main__":
    main()
