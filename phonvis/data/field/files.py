"""Finding a corpus's files among whatever else its folders hold."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phonvis.data.delimited import Layout, read_rows
from phonvis.errors import UserError

DRAFT_MARK = ".phonvis-draft"  # In a folder that phonvis wrote.
FORMATS = {".eaf": "elan", ".textgrid": "textgrid", ".flextext": "flextext"}
# The better to listen to, the earlier.
MEDIA_TYPES = {
    **{".wav": "audio/x-wav", ".flac": "audio/flac", ".aif": "audio/x-aiff", ".aiff": "audio/x-aiff"},
    **{".ogg": "audio/ogg", ".opus": "audio/ogg", ".m4a": "audio/mp4", ".mp3": "audio/mpeg"},
    **{".aac": "audio/aac", ".wma": "audio/x-ms-wma", ".mp4": "video/mp4", ".m4v": "video/mp4"},
    **{".mov": "video/quicktime", ".mpg": "video/mpeg", ".mpeg": "video/mpeg", ".mts": "video/mp2t"},
    **{
        ".avi": "video/x-msvideo",
        ".mkv": "video/x-matroska",
        ".webm": "video/webm",
        ".wmv": "video/x-ms-wmv",
    },
}
TABLES = (".tsv", ".csv", ".tab", ".xlsx", ".xlsm")
# In a folder, only these are looked into, so that backups such as .bak and .eaf.001 are not.
UNTELLING = ("", ".txt", ".text", ".xml", ".sfm", ".tbt", ".tbx", ".tb", ".itx", ".db", ".sht", ".toolbox")
UNREAD = (
    ".trs",
    ".exb",
    ".cha",
    ".srt",
    ".vtt",
    ".doc",
    ".docx",
    ".odt",
    ".xls",
    ".ods",
    ".fwbackup",
    ".zip",
)
HEAD_BYTES = 16_384
STARTS = {
    "elan": rb"\s*<.*<ANNOTATION_DOCUMENT",
    "flextext": rb"\s*<.*<interlinear-text",
    "textgrid": rb'\s*File type = "ooTextFile.{,40}"TextGrid"',
}
MARKER = re.compile(rb"^[ \t]*\\(\w+)(?=\s)", re.MULTILINE)
SENTENCE_TABLE = Layout({"text": (), "phones": (), "audio": ()}, required=[["text", "phones", "audio"]])
OUR_COLUMNS = {"checksum", "segmented_checksum", "example_id"}
# SayMore keeps a speaker's respoken segments beside the recording.
RESPOKEN = re.compile(r".*\.\w{3,4}_Annotations|.*\.oralAnnotations\.wav")


@dataclass
class Files:
    """Given again as a list of paths, the keys of `formats` are read as the same corpus."""

    root: Path  # The deepest folder that has them all.
    formats: dict[Path, str] = field(default_factory=dict)  # A reader's name, or "recording", for each.
    passed_over: list[Path] = field(default_factory=list)  # Those that a user may have meant to be read.

    def of(self, *formats: str) -> list[Path]:
        return [path for path, its in self.formats.items() if its in formats]

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def find_files(paths: Path | Sequence[Path]) -> Files:
    """What is named must be readable. What merely lies in a named folder is taken if it is."""
    given = [
        Path(os.path.normpath(path.absolute())) for path in ([paths] if isinstance(paths, Path) else paths)
    ]
    if not given:
        raise UserError("data.path names no file or folder.")
    if missing := [path for path in given if not path.exists()]:
        raise UserError(f"{missing[0]}: no such file or folder. Check the path.")
    files = Files(Path(os.path.commonpath([path if path.is_dir() else path.parent for path in given])))
    seen: set[Path] = set()
    for path in given:
        for file in _walk(path, seen) if path.is_dir() else [path]:
            if (real := file.resolve()) in seen:
                continue
            seen.add(real)
            if kind := _format_if_given(file) if file == path else _format_if_found(file):
                files.formats[file] = kind
            elif file.suffix.lower() in (*TABLES, *UNREAD, ".txt") and not file.stem.lower().startswith(
                "readme"
            ):
                files.passed_over.append(file)
    return files


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    for entry in sorted(folder.iterdir(), key=_as_people_sort):
        if entry.name.startswith((".", "~$", "__MACOSX")) or RESPOKEN.fullmatch(entry.name):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not _is_output(entry):
            yield from _walk(entry, seen)


def _as_people_sort(path: Path) -> tuple[list[str], str]:
    """text2 before text10."""
    return [
        part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", path.stem.lower())
    ], path.name


def _is_output(folder: Path) -> bool:
    signs = ([DRAFT_MARK], ["words.tsv", "lexicon.tsv"], ["config.yaml", "checkpoints"])
    return any(all((folder / name).exists() for name in names) for names in signs)


def _format_if_given(path: Path) -> str:
    """The reader of tables says what any other file is, and what to do with it."""
    if path.is_file() and not path.stat().st_size:
        raise UserError(f"{path} is empty.")
    if kind := _by_suffix(path) or (path.suffix.lower() not in TABLES and _by_content(path)):
        if kind == "dictionary":
            raise UserError(f"{path} is a Toolbox dictionary, with \\lx entries. Give the texts.")
        return kind
    return "table"


def _format_if_found(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if kind := _by_suffix(path) or (suffix in UNTELLING and _by_content(path)):
        return None if kind == "dictionary" else kind
    return "table" if suffix in (*TABLES, ".txt") and _has_sentences(path) else None


def _by_suffix(path: Path) -> str | None:
    return "recording" if path.suffix.lower() in MEDIA_TYPES else FORMATS.get(path.suffix.lower())


def _by_content(path: Path) -> str | None:
    """A file in UTF-16 is told too, so that its reader can name the fault."""
    if not path.is_file():  # A pipe can be read only once.
        return None
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\r", b"\n")
    for kind, start in STARTS.items():
        if re.match(start, head, re.DOTALL):
            return kind
    markers = MARKER.findall(head)
    lines = sum(bool(line.strip()) for line in head.split(b"\n"))
    if not markers or (markers[0] != b"_sh" and len(markers) < lines / 4):
        return None
    return "dictionary" if b"lx" in markers else "toolbox"


def _has_sentences(path: Path) -> bool:
    """Whether it is a table of a corpus, and not one of speakers, say, or one that phonvis wrote.

    A damaged table with such a header counts, so that its reader names the fault.
    """
    try:
        row = next(read_rows(path, SENTENCE_TABLE), None)
    except UserError as error:
        return path.suffix.lower() != ".txt" and "found no header" not in str(error) and _names_text(path)
    if row is None or OUR_COLUMNS & row.cells.keys():
        return False
    return path.suffix.lower() != ".txt" or len(row.cells) > 1


def _names_text(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb"(?i)\b(text|phones|audio)\b", file.readline(HEAD_BYTES).replace(b"\0", b"")))
