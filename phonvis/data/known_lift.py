"""The words and glosses of a LIFT file, as FLEx exports its lexicon."""

import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

from phonvis.data.delimited import Row
from phonvis.data.field import safe_xml
from phonvis.errors import UserError

# The note on each sense that phonvis guessed starts so. It may come back from FLEx, and is still a guess.
MACHINE_MADE = "Machine-made by phonvis"


def lift_rows(path: Path, concepts: Container[str]) -> list[Row]:
    """A row of `word` and `gloss` for each entry. Its glosses are in the language most like `concepts`."""
    if not path.is_file():
        raise UserError(f"Cannot read {path}: there is no such file. Check the path.")
    root = safe_xml.parse(path, "lift", "a LIFT file")
    entries = [entry for entry in root.findall("entry") if not entry.get("dateDeleted")]
    spelled = Counter(form.get("lang", "") for form in root.iterfind("entry/lexical-unit/form"))
    language = next((code for code, _ in spelled.most_common() if not code.endswith("-audio")), "")
    gloss_language = _gloss_language(root.iter("gloss"), concepts)
    rows = []
    for entry in entries:
        senses = [*entry.iter("sense"), *entry.iter("subsense")]
        own = [sense for sense in senses if not _is_guess(sense)]
        if senses and not own:
            continue
        # A citation form is a whole word where the lexeme form is a bare root.
        forms = _texts([*entry.findall("citation/form"), *entry.findall("lexical-unit/form")], language)
        glosses = _texts((gloss for sense in own for gloss in sense.findall("gloss")), gloss_language)
        if forms:
            rows.append(Row(f"{path}, entry {forms[0]}", {"word": forms[0], "gloss": "; ".join(glosses)}))
    return rows


def lift_headwords(path: Path) -> list[str]:
    """The words that `lift_rows` gives. Any other kind of file has none."""
    return [row.cells["word"] for row in lift_rows(path, ())] if is_lift(path) else []


def is_lift(path: Path) -> bool:
    return path.suffix.lower() == ".lift"


def _gloss_language(glosses: Iterable[Element], concepts: Container[str]) -> str:
    """That with the most glosses that the corpus has, and then that with the most glosses."""
    every: Counter[str] = Counter()
    met: Counter[str] = Counter()
    for gloss in glosses:
        every[gloss.get("lang", "")] += 1
        met[gloss.get("lang", "")] += _text(gloss).lower() in concepts
    return max(every, key=lambda code: (met[code], every[code]), default="")


def _is_guess(element: Element) -> bool:
    return any(_text(form).startswith(MACHINE_MADE) for form in element.iterfind("note/form"))


def _texts(forms: Iterable[Element], language: str) -> list[str]:
    return [text for form in forms if form.get("lang") == language and (text := _text(form))]


def _text(form: Element) -> str:
    """Without its annotations, and composed: FLEx keeps a letter and its accent apart."""
    written = "".join(piece for text in form.findall("text") for piece in text.itertext())
    return unicodedata.normalize("NFC", " ".join(written.split()))
