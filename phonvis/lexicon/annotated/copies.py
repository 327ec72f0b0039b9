"""Writing the copies, and never over a file of the user's."""

import hashlib
import json
import logging
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from phonvis.data.field.collection import Text, collect
from phonvis.data.field.document import Tiers
from phonvis.data.field.files import DRAFT_MARK, Files, find_files
from phonvis.data.readers.field import read_tables
from phonvis.errors import UserError
from phonvis.files import replacing, write_json
from phonvis.lexicon.annotated.elan import annotated_eaf
from phonvis.lexicon.annotated.placing import Placer
from phonvis.lexicon.annotated.textgrid import annotated_textgrid
from phonvis.lexicon.draft import Draft

log = logging.getLogger(__name__)


def write_annotated(draft: Draft, paths: Sequence[Path], tiers: Tiers, folder: Path) -> list[Path]:
    """`paths` and `tiers` are those that the draft's corpus was read with. Returns the files written.

    A recording that no file describes gets a new ELAN file.
    """
    files = find_files(paths)
    if not files.of("elan", "textgrid", "recording"):
        return []
    found = collect(files, tiers, {row.source.audio for row in read_tables(files) if row.source.audio})
    targets = {
        _copy_name(text, files): text
        for text in found.texts
        if text.document.format in ("elan", "textgrid", "recording")
    }
    originals = {path.resolve() for path in files.formats}
    if own := [folder / name for name in targets if (folder / name).resolve() in originals]:
        raise UserError(
            f"{own[0]} is one of the corpus's files, and its copy would replace it. Change output_dir."
        )
    placer, record = Placer(draft, found), _Record(folder)
    for name, text in targets.items():
        sentences = placer.place(text)
        if text.document.format == "textgrid":
            record.write(name, annotated_textgrid(text, sentences))
        else:
            record.write(name, annotated_eaf(text, sentences, (folder / name).parent, found.finder))
    return [folder / name for name in targets]


def _copy_name(text: Text, files: Files) -> str:
    document = text.document
    return f"{document.name}.eaf" if document.format == "recording" else files.name(document.path)


class _Record:
    """What was last written to each copy, so that one which the user has worked on since is not lost."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / DRAFT_MARK
        try:
            self.digests: dict[str, str] = json.loads(self.file.read_text(encoding="utf-8"))
        except (FileNotFoundError, ValueError):
            self.digests = {}

    def write(self, name: str, text: str) -> None:
        path, data = self.folder / name, text.encode()
        digest = hashlib.sha256(data).hexdigest()
        if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() not in (
            digest,
            self.digests.get(name),
        ):
            spare = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
            kept = path.rename(next(other for other in spare if not other.exists()))
            log.warning(f"You have changed {path} since it was written. Your version is kept as {kept.name}.")
        with replacing(path) as scratch:
            scratch.write_bytes(data)
        if self.digests.get(name) != digest:
            self.digests[name] = digest
            write_json(self.file, self.digests)
