"""What a run kept of its corpus, as tables for a logger."""

from itertools import islice

from phonvis.data.delimited import Layout, read_rows
from phonvis.data.segments import spell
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
