"""Synthetic speech for a corpus that has only text, with the true times of its words and phones."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from phonvis.data.cache import cached, digest
from phonvis.data.corpus import Corpus
from phonvis.data.speech import SAMPLE_RATE
from phonvis.data.speech.synthesiser import Synthesiser
from phonvis.data.text import spelling
from phonvis.data.text.espeak import espeak_version, voice_file
from phonvis.data.timing import Timing
from phonvis.data.utterance import Utterance
from phonvis.files import replacing
from phonvis.progress import progress

VERSION = 1  # Raised when the same text, voice and rate come to give other sound or times.
CLIPS_IN_FILE = 500
SILENCE_SECONDS = 0.1  # Before and after each clip.
LOUDNESS = 0.8  # Some voices reach full scale, and resampling overshoots.
# eSpeak's variants, which change a voice's pitch, formants and breath. No two splits share one.
VOICES = {
    "train": (
        *("m1", "m2", "m3", "m4", "m5", "m6", "f1", "f2", "f3", "klatt", "klatt2", "Andy"),
        *("Denis", "Lee", "anika", "antonio", "aunty", "boris", "ed", "max", "paul", "quincy", "rob", "zac"),
    ),
    "val": ("m7", "f4", "Gene", "steph", "victor", "Andrea"),
    "test": ("m8", "f5", "Mike", "Annie", "michel", "belinda"),
}


class Line(NamedTuple):
    text: str
    variant: str
    rate: int  # Words a minute.


def synthesise(corpus: Corpus, language: str, rates: Sequence[int]) -> None:
    """Give each row that has text a clip, in one of its split's voices. So draw the splits first."""
    speak([u for u in corpus.utterances if u.source.text], language, rates)
    note = (
        f"The speech is synthetic: eSpeak NG reads the text at {', '.join(map(str, rates))} words a minute, "
        "in other voices for each split. Its figures say little of real speech."
    )
    if note not in corpus.notes:
        corpus.notes.append(note)


def speak(
    utterances: Sequence[Utterance],
    language: str,
    rates: Sequence[int],
    voices: Mapping[str, Sequence[str]] = VOICES,
) -> None:
    """Set each one's recording, speaker and `reference.timing`. A text with nothing to say gets none."""
    voice = voice_file(language)
    with progress("Synthesising speech", len(utterances)) as advance:
        for first in range(0, len(utterances), CLIPS_IN_FILE):
            some = utterances[first : first + CLIPS_IN_FILE]
            lines = [_line(utterance, language, voices[utterance.split], rates) for utterance in some]
            sound, clips = _recorded(lines, voice)
            for utterance, line, clip in zip(some, lines, clips, strict=True):
                if clip["phones"]:
                    source = utterance.source
                    source.audio, source.speaker = sound, f"espeak+{line.variant}"
                    source.start, source.end = clip["start"], clip["end"]
                    phones = tuple(map(sys.intern, clip["phones"]))
                    utterance.reference.timing = Timing(
                        phones, tuple(clip["ends"]), np.array(clip["seconds"])
                    )
            advance(len(some))


def _line(utterance: Utterance, language: str, variants: Sequence[str], rates: Sequence[int]) -> Line:
    """The voice and the rate follow from the row's id alone."""
    rate, variant = divmod(int(digest([utterance.id]), 16), len(variants))
    text = spelling.normalise(utterance.source.text or "", language)
    return Line(text, variants[variant], rates[rate % len(rates)])


def _recorded(lines: Sequence[Line], voice: str) -> tuple[Path, list[dict]]:
    """One file with the lines end to end, and each one's span, phones and times."""
    key = digest([VERSION, espeak_version(), voice, *lines])

    def write(index: Path) -> None:
        samples, clips = _say(lines, voice)
        with replacing(index.with_name(f"{key}.flac")) as scratch:
            soundfile.write(scratch, samples, SAMPLE_RATE, "PCM_16")
        index.write_text(json.dumps(clips))

    index = cached(f"synthetic/{key}.json", write)  # It is written last, so it vouches for the sound.
    return index.with_suffix(".flac"), json.loads(index.read_text())


def _say(lines: Sequence[Line], voice: str) -> tuple[np.ndarray, list[dict]]:
    sounds, clips, position = [], [], 0
    with Synthesiser() as synthesiser:
        for line in lines:
            spoken = synthesiser.say(line.text, f"{voice}+{line.variant}", line.rate)
            sound = soxr.resample(LOUDNESS * spoken.samples, synthesiser.sample_rate, SAMPLE_RATE)
            sounds.append(np.pad(sound, round(SILENCE_SECONDS * SAMPLE_RATE)))
            clips.append(
                {
                    "start": position / SAMPLE_RATE,
                    "end": (position + len(sounds[-1])) / SAMPLE_RATE,
                    "phones": spoken.phones,
                    "ends": spoken.word_ends,
                    "seconds": (np.array(spoken.seconds) + SILENCE_SECONDS).round(3).tolist(),
                }
            )
            position += len(sounds[-1])
    return np.concatenate(sounds), clips
