"""dictionary.html: a draft's entries and texts, to search and to listen to."""

from pathlib import Path

from phonvis.files import write_text
from phonvis.lexicon.draft import Draft
from phonvis.report.dictionary_audio import AUDIO_FOLDER, copy_recordings, discard_other_clips
from phonvis.report.dictionary_data import dictionary_data
from phonvis.report.pages import render


def write_dictionary(draft: Draft, path: Path) -> None:
    """Write the page and, if the sentences have recordings, the folder AUDIO_FOLDER beside it."""
    folder = path.with_name(AUDIO_FOLDER)
    clips, faults = copy_recordings(draft.sentences, folder)
    page = {
        "title": draft.title,
        "notes": [*draft.notes, *faults],
        "audio_folder": AUDIO_FOLDER if any(clips) else None,
        "data": dictionary_data(draft, clips=clips),
    }
    write_text(path, render("dictionary.html", page))
    discard_other_clips(folder, clips)
