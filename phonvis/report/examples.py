"""What a run kept of its corpus, shaped for showing."""

from itertools import islice
from typing import Any

from phonvis.data.delimited import Layout, read_rows
from phonvis.data.segments import cut, run_ends, spans, spell
from phonvis.data.utterance import NULL
from phonvis.report.tables import Table
from phonvis.runs.folder import RunFolder

LEXICON = Layout(dict.fromkeys(("concept", "phones", "count", "confidence", "example"), ()), [["concept"]])
SHOWN = ("concept", "headword", "count", "confidence", "forms", "translations", "example")
MOST_ENTRIES = 5000


def lexicon_table(folder: RunFolder) -> Table:
    path = folder.path / "lexicon.tsv"
    rows = list(islice(read_rows(path, LEXICON), MOST_ENTRIES + 1)) if path.is_file() else []
    has_headwords = bool(rows) and set(SHOWN) <= rows[0].cells.keys()  # A lexicon of format 1 has none.
    header = list(SHOWN if has_headwords else LEXICON.names)
    cells = [[row.cells.get(name, "") for name in header] for row in rows[:MOST_ENTRIES]]
    note = f"These are the {MOST_ENTRIES:,} most confident entries. lexicon.tsv has them all."
    return Table("Lexicon", header, cells, [note] if len(rows) > MOST_ENTRIES else [])


def example_tables(folder: RunFolder) -> list[Table]:
    aligned = [
        [
            row["id"],
            " ".join(row["concepts"]),
            spell(row["phones"], row["found_ends"]),
            " ".join(row["predicted"]),
        ]
        for row in folder.read_details("alignments") or ()
    ]
    ranked = [
        [row["caption"], row["image"], f"{row['rank']:g}", " ".join(row["top"])]
        for row in (folder.read_details("retrieval_examples") or {}).get("captions", ())
    ]
    tables = [
        lexicon_table(folder),
        Table("Alignments", ["id", "concepts", "segmented", "predicted"], aligned),
        Table("Top images", ["caption", "image", "rank", "top"], ranked),
    ]
    return [table for table in tables if table.rows]


def utterances(folder: RunFolder) -> list[dict[str, Any]]:
    """The sampled alignments: predicted and true spans, and the kinds of error that each has."""
    shown = []
    for row in folder.read_details("alignments") or ():
        predicted, gold, ends = row["predicted"], row["gold"], row["word_ends"]
        errors = {
            "missed" if found == NULL else "spurious" if due == NULL else "confused"
            for found, due in zip(predicted, gold or (), strict=False)
            if found != due
        }
        if ends:
            errors |= {"joined"} if set(ends) - set(row["found_ends"]) else set()
            errors |= {"split"} if set(row["found_ends"]) - set(ends) else set()
        shown.append(
            {
                **{key: row[key] for key in ("id", "text", "phones", "concepts")},
                "predicted": _spans(predicted, run_ends(predicted)),
                "gold": _spans(gold, run_ends(gold)) if gold else None,
                "found": row["found_ends"],
                "words": ["".join(word) for word in cut(row["phones"], ends)] if ends else None,
                "ends": ends,
                "errors": sorted(errors) or (["none"] if gold or ends else []),
            }
        )
    return shown


def _spans(labels: list[str], ends: list[int]) -> list[tuple[int, int, str]]:
    return [(start, end, labels[start]) for start, end in spans(ends) if labels[start] != NULL]
