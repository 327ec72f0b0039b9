"""Files that are given in place of a table, so that a refusal can call each what it is."""

import re
from pathlib import Path
from typing import NamedTuple

from phonvis.errors import UserError

HEAD_BYTES = 4096
SAVE = "Save it as .xlsx, or as CSV in UTF-8."
COPY = "Copy its rows into a spreadsheet, and save that as .xlsx."
UNPACK = "Unpack it, and give the table inside."
NAME_IT = "Give a table, and name such files in its {} column."


class Kind(NamedTuple):
    name: str
    advice: str
    suffixes: str
    start: bytes = b"(?!)"  # A pattern for its first bytes. No table begins so.


# Office files are zip or OLE archives, so they come before those.
BINARY = (
    Kind("an old Excel workbook (.xls)", SAVE, ".xls"),
    Kind("a binary Excel workbook (.xlsb)", SAVE, ".xlsb"),
    Kind("an OpenDocument spreadsheet (.ods)", SAVE, ".ods .fods", rb"PK.{28}mimetype\S+?\.spreadsheet"),
    Kind("an Apple Numbers file", "Export it to Excel, and give the .xlsx.", ".numbers"),
    Kind("a Word document", COPY, ".doc .docx", rb"PK\x03\x04.*word/"),
    Kind("a word processor's document", COPY, ".odt .pages .rtf", rb"\{\\rtf"),
    Kind("a PDF", COPY, ".pdf", rb"%PDF-"),
    Kind("an Excel workbook", "End its name in .xlsx.", "", rb"PK\x03\x04.*(xl/|docProps/)"),
    Kind("an old or password-protected Office file", SAVE, "", rb"\xd0\xcf\x11\xe0"),
    Kind("a NumPy file", "Image features go in data.features.", ".npz .npy", rb"\x93NUMPY"),
    Kind("a zip archive", UNPACK, ".zip", rb"PK\x03\x04"),
    Kind("compressed with gzip", UNPACK, ".gz .tgz", rb"\x1f\x8b"),
    Kind("an archive", UNPACK, ".bz2 .xz .zst .7z .rar .tar", rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a"),
    Kind("a Parquet or Arrow file", "Export it as CSV.", ".parquet .arrow .feather", rb"PAR1\x15|ARROW1\0"),
    Kind("a database", "Export it as CSV.", ".sqlite .db .mdb .accdb", rb"SQLite format 3\0"),
    Kind("a Python, R or SPSS data file", "Export it as CSV.", ".pkl .pickle .rds .rdata .sav"),
    Kind(
        "an audio or video recording",
        NAME_IT.format("audio"),
        ".wav .mp3 .flac .ogg .opus .m4a .aac .aif .aiff .wma .sph .mp4 .mov .webm .mkv .avi",
        rb"RIFF....WAVE|fLaC[\0\x80]|OggS\0|ID3[\2-\4]",
    ),
    Kind(
        "an image",
        NAME_IT.format("image"),
        ".png .jpg .jpeg .gif .tif .tiff .webp .bmp .heic",
        rb"\x89PNG|\xff\xd8\xff",
    ),
)
TEXT = (
    Kind("an ELAN file", "Read it with data=elan.", ".eaf", rb"<.*<ANNOTATION_DOCUMENT"),
    Kind("a Praat TextGrid", "Read it with data=textgrid.", ".textgrid", rb'File type = "ooTextFile'),
    Kind("a FLEx export", "Read it with data=flextext.", ".flextext", rb"<.*<interlinear-text"),
    Kind("a Toolbox file", "Read it with data=toolbox.", ".sfm .tbt", rb"\\(_sh|id|ref|t|tx|lx) "),
    Kind("a CHAT transcript", COPY, ".cha", rb"@(UTF8|Begin)\b"),
    Kind("a subtitle file", COPY, ".srt .vtt", rb"WEBVTT|1\s+[\d:,]+ --> "),
    Kind("a CoNLL-U treebank", COPY, ".conllu"),
    Kind("a web page", COPY, ".html .htm", rb"(?i:<!doctype html|<html|<table)"),
    Kind("an XML file", COPY, ".xml .lift .trs .exb", rb"<\?xml"),
    Kind(
        "a JSON file",
        "Captions are read with data=karpathy or data=coco. Save any other JSON as CSV.",
        ".json .jsonl .ndjson",
        rb'(\[\s*)?\{\s*"[^"]*"\s*:|\[\s*[\["]',
    ),
)


def check_content(path: Path) -> None:
    """Refuse a folder, or a file whose first bytes show that it is no table, whatever its name."""
    if path.is_dir():
        kind = _by_suffix(path, BINARY)  # Numbers and Pages can save a document as a folder.
        _refuse(path, kind or Kind("a folder", "Give the TSV, CSV or .xlsx file itself.", ""))
    if kind := _by_start(path, BINARY + TEXT):
        _refuse(path, _by_suffix(path, BINARY) or kind if kind in BINARY else kind)


def check_suffix(path: Path) -> None:
    """For a file that could not be read: refuse it by its name, if that tells why."""
    if kind := _by_suffix(path, BINARY + TEXT):
        _refuse(path, kind)


def check_not_binary(path: Path) -> None:
    """For a file that is not UTF-8: refuse it as what it is, if it is no text at all."""
    if kind := _by_suffix(path, BINARY) or _by_start(path, BINARY):
        raise UserError(f"{path} is {kind.name}, and plain text is needed here. {kind.advice}")


def _by_suffix(path: Path, kinds: tuple[Kind, ...]) -> Kind | None:
    return next((kind for kind in kinds if path.suffix.lower() in kind.suffixes.split()), None)


def _by_start(path: Path, kinds: tuple[Kind, ...]) -> Kind | None:
    if not path.is_file():  # A pipe can be read only once.
        return None
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    return next((kind for kind in kinds if re.match(kind.start, head, re.DOTALL)), None)


def _refuse(path: Path, kind: Kind) -> None:
    raise UserError(f"{path} is {kind.name}, which is not read as a table. {kind.advice}")
