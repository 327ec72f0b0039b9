"""A corpus with a linguist's glosses, and how right a run's tables are by it.

The corpus is a table with `phones` (| between words), `translation` and `due`. `due` has for each word
the one word of the translation that its gloss names, or _ if there is none.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from phonvis.data.delimited import Layout, read_rows
from phonvis.data.known_tables import COUNTED
from phonvis.data.segments import join, parse, spans
from phonvis.data.utterance import NULL

NOT_DUE = "_"
Form = tuple[str, ...]
Found = Sequence[tuple[int, str]]  # One row's words: the length of each, and its concept.


def read(path: Path, column: str) -> list[dict[str, str]]:
    return [row.cells for row in read_rows(path, Layout({column: ()}, [[column]]))]


@dataclass
class Glossed:
    id: str
    words: list[Form]
    translation: list[str]
    due: list[str]

    def due_by_phone(self) -> list[str]:
        return [due for word, due in zip(self.words, self.due, strict=True) for _ in word]


def read_glossed(corpus: Path) -> list[Glossed]:
    return [
        Glossed(
            row["id"], list(map(tuple, parse(row["phones"]))), row["translation"].split(), row["due"].split()
        )
        for row in read(corpus, "due")
    ]


def commonest(labels: Iterable[str]) -> str:
    """Of equally common ones, the first."""
    return Counter(labels).most_common(1)[0][0]


def accuracy(rows: Sequence[Glossed], found: Iterable[Found]) -> float:
    """Of the words with a due gloss, the share that got it. A word has the concept of most of its phones."""
    verdicts = []
    for row, words in zip(rows, found, strict=True):
        labels = [concept for length, concept in words for _ in range(length)]
        for (start, end), due in zip(spans(join(row.words)[1]), row.due, strict=True):
            if due != NOT_DUE:
                verdicts.append(commonest(labels[start:end]) == due)
    return sum(verdicts) / len(verdicts)


class Judge:
    """Says whether a word or an entry is right, or None where the corpus cannot tell."""

    def __init__(self, corpus: Path, run: Path) -> None:
        self.rows = read_glossed(corpus)
        self.words = read(run / "words.tsv", "word")
        self.entries = read(run / "lexicon.tsv", "concept")
        self.due: dict[Form, set[str]] = {}
        for row in self.rows:
            for word, due in zip(row.words, row.due, strict=True):
                self.due.setdefault(word, set()).update({due} - {NOT_DUE})
        by_id = {row.id: (join(row.words)[0], row.due_by_phone()) for row in self.rows}
        self.due_of_words, self.on_due = [], set()
        for word in self.words:
            place = slice(int(word["from"]), int(word["to"]))
            phones, due = by_id[word["id"]]
            self.due_of_words.append(commonest(due[place]))
            if self.due_of_words[-1] != NOT_DUE:
                self.on_due.add(phones[place])

    def gloss_accuracy(self) -> float:
        found: dict[str, list[tuple[int, str]]] = {row.id: [] for row in self.rows}
        for word in self.words:
            found[word["id"]].append((int(word["to"]) - int(word["from"]), word["concept"]))
        return accuracy(self.rows, found.values())

    def word_verdicts(self) -> Iterator[bool | None]:
        """For each row of words.tsv: whether its concept is the one that is due to most of its phones."""
        for word, due in zip(self.words, self.due_of_words, strict=True):
            yield None if due == NOT_DUE or word["concept"] == NULL else word["concept"] == due

    def entry_verdict(self, entry: Mapping[str, str]) -> bool | None:
        """Whether the headword is a word of the corpus, to which one of the entry's translations is due.

        A word that never has a due gloss cannot be judged, and so neither is a wrong cut of such words.
        """
        form = tuple(entry["phones"].split())
        if form not in self.due:
            return False if form in self.on_due else None
        if not self.due[form]:
            return None
        return bool(self.due[form] & {entry["concept"], *COUNTED.findall(entry["translations"])})
