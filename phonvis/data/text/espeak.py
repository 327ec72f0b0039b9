"""Phones from eSpeak, through phonemizer."""

import functools
import logging
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import espeakng_loader
from phonemizer.backend import EspeakBackend
from phonemizer.backend.espeak.wrapper import EspeakWrapper
from phonemizer.separator import Separator

from phonvis.data.cache import cached, digest
from phonvis.data.segments import Words, parse
from phonvis.errors import UserError, suggest
from phonvis.progress import progress

CHUNK = 2000
SEPARATOR = Separator(phone=" ", word="|")


@functools.cache
def _library() -> type[EspeakBackend]:
    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    return EspeakBackend


@functools.cache
def _backend(voice: str) -> EspeakBackend:
    """One per voice and process, since each loads a copy of the library that is never freed."""
    voices = {name.lower(): name for name in _library().supported_languages()}
    if voice.lower() not in voices:
        regional = [name for name in voices if name.startswith(f"{voice.lower()}-")]
        advice = suggest(voice, regional or voices)
        raise UserError(f"data.language={voice} is neither an eSpeak voice nor 'letters'. {advice}")
    # Its warnings count words that eSpeak fused and language flags that it removed: both are expected.
    quiet = logging.Logger("phonemizer", logging.CRITICAL)
    return EspeakBackend(voices[voice.lower()], language_switch="remove-flags", logger=quiet)


def espeak_version() -> str:
    return ".".join(map(str, _library().version()))


def voice_file(voice: str) -> str:
    """The name by which the library itself knows a voice: `gmw/en` for `en-gb`."""
    return _backend(voice)._espeak.voice.identifier


def speak(texts: Sequence[str], voice: str) -> Iterator[Words]:
    """Each normalised text's words as phones, without stress. Words are eSpeak's own: it fuses "of a"."""

    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8") as file, progress("Transcribing", len(texts)) as advance:
            for start in range(0, len(texts), CHUNK):
                chunk = list(texts[start : start + CHUNK])
                # The backend's method keeps empty lines, which phonemizer's `phonemize` function drops.
                lines = _backend(voice).phonemize(chunk, separator=SEPARATOR, strip=True)
                file.writelines(f"{line}\n" for _, line in zip(chunk, lines, strict=True))
                advance(len(chunk))

    key = digest([voice, espeak_version(), version("phonemizer"), *texts])
    with cached(f"phones/{key}.txt", write).open(encoding="utf-8") as file:
        yield from map(parse, file)
