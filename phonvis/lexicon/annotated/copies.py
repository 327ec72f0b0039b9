"""Writing the copies, and never over a file of the user's."""

from collections.abc import Sequence
from pathlib import Path

from phonvis.data.field.collection import Text, collect
from phonvis.data.field.document import Tiers
from phonvis.data.field.files import Files, find_files
from phonvis.data.readers.field import read_tables
from phonvis.errors import UserError
from phonvis.files import replacing
from phonvis.lexicon.annotated.elan import annotated_eaf
from phonvis.lexicon.annotated.placing import Placer
from phonvis.lexicon.annotated.textgrid import annotated_textgrid
from phonvis.lexicon.draft import Draft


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
    placer = Placer(draft, found)
    for name, text in targets.items():
        sentences = placer.place(text)
        if text.document.format == "textgrid":
            content = annotated_textgrid(text, sentences)
        else:
            content = annotated_eaf(text, sentences, (folder / name).parent, found.finder)
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content.encode())
    return [folder / name for name in targets]


def _copy_name(text: Text, files: Files) -> str:
    document = text.document
    return f"{document.name}.eaf" if document.format == "recording" else files.name(document.path)
