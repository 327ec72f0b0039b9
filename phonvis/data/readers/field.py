"""Any mix of a field linguist's files: ELAN, TextGrid, FLEx and Toolbox texts, tables and recordings."""

import os
from collections.abc import Sequence
from pathlib import Path

from phonvis.data.corpus import Corpus
from phonvis.data.field.collection import FORMATS, Text, collect
from phonvis.data.field.document import ANY_TIERS, Tiers, letters_of
from phonvis.data.field.files import Files, find_files
from phonvis.data.field.sentences import Line
from phonvis.data.readers import table
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import UserError, some

KINDS = {
    "elan": "ELAN file (.eaf)",
    "textgrid": "TextGrid",
    "flextext": "FLEx export (.flextext)",
    "toolbox": "Toolbox text",
}


def read(*, path: Path | list[Path], tiers: Tiers = ANY_TIERS) -> Corpus:
    files = find_files(path)
    if not files.formats:
        others = f" It has {some([files.name(p) for p in files.passed_over])}." if files.passed_over else ""
        raise UserError(
            f"{files.root} has no {', '.join(KINDS.values())}, recording, "
            f"or table with a column named text.{others}"
        )
    corpus = _corpus(files, tiers)
    if files.passed_over:
        names = some([files.name(path) for path in files.passed_over])
        corpus.notes.append(
            f"Not read, as they are no texts or tables of sentences that phonvis knows: {names}."
        )
    return corpus


def read_format(kind: str, path: Path | list[Path], tiers: Tiers) -> Corpus:
    """The files of one format, and the recordings beside them."""
    files = find_files(path)
    if not files.of(kind):
        given = path if isinstance(path, Path) else some(list(map(str, path)))
        advice = "Try data=field, which reads what it has." if files.of(*FORMATS) else "Check data.path."
        raise UserError(f"{given} is or has no {KINDS[kind]}. {advice}")
    # The recordings of files in other formats are not untranscribed.
    others = {path.with_suffix("") for path in files.of(*FORMATS) if files.formats[path] != kind}
    recordings = [path for path in files.of("recording") if path.with_suffix("") not in others]
    files.formats = {path: files.formats[path] for path in [*files.of(kind), *recordings]}
    return _corpus(files, tiers)


def read_tables(files: Files) -> list[Utterance]:
    """Their ids stay as they are, if there is nothing else to tell them from."""
    paths, utterances = files.of("table"), []
    alone = len(paths) == 1 and not files.of(*FORMATS)
    for path in paths:
        name = files.name(path)
        for utterance in table.read(path=path).utterances:
            source = utterance.source
            utterance.id = utterance.id if alone else f"{name}/{utterance.id}"
            source.columns = cells = {**(source.columns or {}), "id": utterance.id}
            cells["document"] = cells.get("document") or name.removesuffix(path.suffix)
            if source.audio:
                source.audio = Path(os.path.normpath(source.audio))
                cells["audio"] = str(source.audio)
            utterances.append(utterance)
    return utterances


def _corpus(files: Files, tiers: Tiers) -> Corpus:
    rows = read_tables(files)
    _check_tables_apart(rows)
    found = collect(files, tiers, {row.source.audio for row in rows if row.source.audio})
    if exported := _exported(rows, found.texts):
        rows = [row for row in rows if row.id not in exported]
        found.notes.append(
            f"{len(exported):,} rows of tables are also in a text of the same name, and count once."
        )
    lines = [(text, line) for text in found.texts for line in text.lines]
    translated = any(line.translation for _, line in lines) or any(row.source.translation for row in rows)
    utterances = [*rows, *(_utterance(text, line, translated) for text, line in lines)]
    taken = {row.id for row in rows}
    if clash := next((u for u in utterances[len(rows) :] if u.id in taken), None):
        raise UserError(f"{clash.origin}: a row of the table has the id '{clash.id}' too. Change that id.")
    return Corpus(
        utterances,
        list(dict.fromkeys(path.parent for path in files.of("table"))),
        found.notes,
        language=found.language,
        translation_language=found.translation_language,
    )


def _check_tables_apart(rows: Sequence[Utterance]) -> None:
    first: dict[tuple[Path, float | None, float | None], Source] = {}
    for source in (row.source for row in rows):
        if source.audio:
            other = first.setdefault((source.audio, source.start, source.end), source)
            if other.origin.rpartition(", ")[0] != source.origin.rpartition(", ")[0]:
                raise UserError(
                    f"{source.origin} is the same speech as {other.origin}. Name only one of the two tables."
                )


def _exported(rows: Sequence[Utterance], texts: Sequence[Text]) -> set[str]:
    """The ids of the rows that story.tsv has from story.eaf, say."""
    stems = {text.document.path.stem for text in texts}
    named = [(Path(row.origin.rpartition(", ")[0]), row) for row in rows] if texts else []
    named = [(path.with_suffix(""), row) for path, row in named if path.stem in stems and row.written]
    written = {
        (t.document.path.with_suffix(""), letters_of(line.text)) for t in texts if named for line in t.lines
    }
    return {row.id for name, row in named if (name, letters_of(row.written)) in written}


def _utterance(text: Text, line: Line, translated: bool) -> Utterance:
    document, segment = text.document, line.segment
    cells = {
        "id": line.id,
        "document": f"{document.name}: {segment.title}" if segment.title else document.name,
    }
    if line.speaker:
        cells["speaker"] = line.speaker
    if line.audio:
        start, end = ("" if time is None else str(time) for time in (line.start, line.end))
        cells |= {"audio": str(line.audio), "start": start, "end": end}
    cells["phones" if line.is_phones else "text"] = line.text
    if translated:
        cells["translation"] = line.translation
    source = Source(
        f"{document.path}, {segment.place}" if segment.place else str(document.path),
        text=cells.get("text") or None,
        phones=cells.get("phones") or None,
        translation=cells.get("translation"),
        columns=cells,
        audio=line.audio,
        start=line.start,
        end=line.end,
        speaker=line.speaker or None,
    )
    return Utterance(line.id, source)
