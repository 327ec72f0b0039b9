"""How much a corrected workbook improves the next draft. `python -m benchmarks.workbook --help`

TABLE has `due` glosses, which stand in for the speaker. In each round they go through the first rows that
have no mark, and only the newest workbook is given back.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean

import openpyxl

import phonvis
from benchmarks.glossed import NOT_DUE, Form, Judge, commonest
from phonvis.cli import console
from phonvis.data.known_checksums import COUNTED
from phonvis.data.known_files import CONFIRM, NEW_GLOSS, NEW_HEADWORD
from phonvis.data.known_workbook import read_decisions
from phonvis.data.segments import join, spans
from phonvis.lexicon.draft_reading import read_draft
from phonvis.lexicon.workbook import write_workbook
from phonvis.report.tables import Table, rate

ROUNDS = 2
ROWS_A_ROUND = 300


def rounds_table(corpus: Path, output: Path, boundaries: str) -> Iterator[Table]:
    known: list[Path] = []
    judges, answers = [], [""]
    for number in range(ROUNDS + 1):
        run = output / f"{corpus.stem}-{boundaries}-{number}"
        data = {
            "path": corpus,
            "fit_on": "all",
            "boundaries": boundaries,
            "known": known[0] if known else None,
        }
        phonvis.train(run, "segmental", "table", {f"data.{key}": value for key, value in data.items()})
        judges.append(Judge(corpus, run))
        if number < ROUNDS:
            write_workbook(read_draft(run), run / "lexicon.xlsx", known)
            known = [run / "lexicon.xlsx"]
            answers.append(", ".join(f"{n} {what}" for what, n in mark(known[0], judges[-1]).most_common()))
    met = {
        form.replace(" ", "")
        for decision in read_decisions(known[0])
        for form in (decision.headword, *COUNTED.findall(f"{decision.forms}; {decision.more_forms}"))
    }
    rows = [
        [str(number), answer, *map(rate, (*scores(judge, set()), *scores(judge, met)))]
        for number, (judge, answer) in enumerate(zip(judges, answers, strict=True))
    ]
    header = ["round", "answers", "cut right", "glossed right", "others cut right", "others glossed right"]
    notes = ["The others are the words that no marked row has as its headword or among its forms."]
    yield Table(f"{corpus.stem}, boundaries {boundaries}", header, rows, notes=notes)


def mark(path: Path, judge: Judge) -> Counter[str]:
    """Fill in the workbook. A row is skipped where the corpus cannot tell."""
    meant = _meant(judge)
    book = openpyxl.load_workbook(path)
    header, *lines = book.worksheets[0].iter_rows()
    rows = ({name.value: cell for name, cell in zip(header, line, strict=True)} for line in lines)
    answers: Counter[str] = Counter()
    for row in islice((row for row in rows if not row[CONFIRM].value), ROWS_A_ROUND):
        phones, gloss = row["phones"].value, row["gloss"].value
        entry = {"phones": phones, "concept": gloss, "translations": row["translations"].value or ""}
        if (verdict := judge.entry_verdict(entry)) is None:
            row[CONFIRM].value, answer = "?", "skipped"
        elif verdict:
            row[CONFIRM].value, answer = "yes", "confirmed"
        elif found := meant.get(tuple(phones.split())):
            (word, due), _ = found.most_common(1)[0]
            row[CONFIRM].value, answer = "no", "corrected"
            if " ".join(word) != phones:
                row[NEW_HEADWORD].value = " ".join(word)
            if due not in (gloss, *COUNTED.findall(entry["translations"])):
                row[NEW_GLOSS].value = due
        else:
            row[CONFIRM].value, answer = "no", "rejected"
        answers[answer] += 1
    book.save(path)
    return answers


def _meant(judge: Judge) -> dict[Form, Counter[tuple[Form, str]]]:
    """For each form that was found, the true words that its middle lies in, with their due glosses."""
    rows = {row.id: row for row in judge.rows}
    meant: dict[Form, Counter[tuple[Form, str]]] = {}
    for found in judge.words:
        row, start, end = rows[found["id"]], int(found["from"]), int(found["to"])
        phones, ends = join(row.words)
        index = sum(word_end <= (start + end) // 2 for word_end in ends)
        form, word = phones[start:end], row.words[index]
        if row.due[index] != NOT_DUE and (form == word or form not in judge.due):
            meant.setdefault(form, Counter())[word, row.due[index]] += 1
    return meant


def scores(judge: Judge, left_out: set[str]) -> tuple[float, float]:
    """Of the true words, the shares that have both their boundaries, and their due gloss if they have one."""
    found = {(word["id"], int(word["from"]), int(word["to"])) for word in judge.words}
    labels: dict[str, list[str]] = {}
    for word in judge.words:
        labels.setdefault(word["id"], []).extend([word["concept"]] * (int(word["to"]) - int(word["from"])))
    cut, glossed = [], []
    for row in judge.rows:
        for form, (start, end), due in zip(row.words, spans(join(row.words)[1]), row.due, strict=True):
            if "".join(form) not in left_out:
                cut.append((row.id, start, end) in found)
                if due != NOT_DUE:
                    glossed.append(commonest(labels[row.id][start:end]) == due)
    return fmean(cut), fmean(glossed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.workbook", description=__doc__)
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument("output", type=Path, metavar="OUTPUT")
    parser.add_argument("--boundaries", choices=("hidden", "given"), default="hidden")
    arguments = parser.parse_args()
    console.show(rounds_table(arguments.table, arguments.output, arguments.boundaries))
