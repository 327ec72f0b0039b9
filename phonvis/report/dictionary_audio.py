"""The dictionary's sound: a file for each sentence, in a folder beside the page.

It is a plain WAV, which every browser decodes, inside a script: only so can a page that was opened from a
file get at the samples, and play a word with nothing of the next.
"""

import base64
import io
import logging
import math
import os
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path

from phonvis.data.cache import digest
from phonvis.data.speech import SAMPLE_RATE
from phonvis.errors import some
from phonvis.files import discard_scratch, replacing
from phonvis.lexicon.draft import Sentence
from phonvis.progress import progress

log = logging.getLogger(__name__)

AUDIO_FOLDER = "dictionary-audio"
NAME_DIGITS = 16
CLIP_NAMES = "[0-9a-f]" * NAME_DIGITS + ".js"
SECONDS_DECODED_AT_ONCE = 60


def copy_recordings(sentences: Sequence[Sentence], folder: Path) -> tuple[list[str | None], list[str]]:
    """The name of each sentence's clip in the folder, or None; and a note if some could not be made."""
    clips: list[str | None] = [None] * len(sentences)
    recorded = [(number, s, s.audio) for number, s in enumerate(sentences) if s.audio]
    if not recorded:
        return clips, []
    from phonvis.data.speech import audio  # It imports the libraries for sound.

    duration, faults = cache(audio.duration), []
    with progress("Copying the sound", len(recorded)) as advance:
        for number, sentence, recording in recorded:
            name = f"{digest([recording, sentence.start, sentence.end])[:NAME_DIGITS]}.js"
            try:
                _update_clip(folder / name, recording, sentence, duration)
                clips[number] = name
            except audio.BadRecording as fault:
                faults.append(f"{recording.name} {fault}")
            advance(1)
    if not faults:
        return clips, []
    causes = some(list(dict.fromkeys(faults)), 3)
    note = f"{len(faults):,} of the {len(recorded):,} recorded sentences cannot be played: {causes}."
    log.warning(note)
    return clips, [note]


def discard_other_clips(folder: Path, clips: Collection[str | None]) -> None:
    """A recording that was taken out of the corpus must not be passed on with the dictionary."""
    kept = set(clips)
    discard_scratch(folder, CLIP_NAMES)
    for path in folder.glob(CLIP_NAMES):
        if path.name not in kept:
            path.unlink()


def _update_clip(clip: Path, recording: Path, sentence: Sentence, duration: Callable[[Path], float]) -> None:
    """A clip bears its recording's date, so it is made anew only if that has changed."""
    import soundfile

    from phonvis.data.speech import audio

    if not recording.is_file():
        if clip.is_file():
            return
        raise audio.BadRecording("is missing")
    changed = recording.stat().st_mtime_ns
    if clip.is_file() and clip.stat().st_mtime_ns == changed:
        return
    start = sentence.start or 0.0
    end = duration(recording) if sentence.end is None else min(sentence.end, duration(recording))
    if not 0 <= start < end:
        raise audio.BadRecording("has no sound at a sentence's times")
    pieces = math.ceil((end - start) / SECONDS_DECODED_AT_ONCE)
    step = (end - start) / pieces
    with soundfile.SoundFile(wav := io.BytesIO(), "w", SAMPLE_RATE, 1, "PCM_16", format="WAV") as sound:
        for piece in range(pieces):
            sound.write(audio.read(recording, start + piece * step, start + (piece + 1) * step))
    with replacing(clip) as scratch:
        scratch.write_bytes(b'document.currentScript.wav = "%b";\n' % base64.b64encode(wav.getbuffer()))
        os.utime(scratch, ns=(changed, changed))
