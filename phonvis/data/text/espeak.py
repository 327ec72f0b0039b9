"""Phones from eSpeak, through phonemizer."""

import functools
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import espeakng_loader
from phonemizer.backend import EspeakBackend
from phonemizer.backend.espeak.wrapper import EspeakWrapper
from phonemizer.separator import Separator

from phonvis.data.cache import cached, digest
from phonvis.data.segments import Words, parse
from phonvis.data.text.spelling import normalise
from phonvis.errors import UserError, suggest
from phonvis.progress import progress

CHUNK = 2000
SEPARATOR = Separator(phone=" ", word="|")
# eSpeak writes Korean's tense consonants as p-, t- and s-. phonemizer would take the - off with the stress.
KOREAN_MARKS = str.maketrans({"ˈ": None, "ˌ": None, "'": None, "-": "\u0348"})
NOT_PHONES = re.compile(r"\([\w-]+\)|[_ ˈˌ'-]")
LEAST_SHARE_SAID = 0.7
TEXTS_FOR_ALL_VOICES = 10
TEXTS_FOR_LIKELY_VOICES = 2000  # Accents of one language differ in few words.


@functools.cache
def _library() -> type[EspeakBackend]:
    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    return EspeakBackend


@functools.cache
def _voices() -> dict[str, str]:
    return {name.lower(): name for name in _library().supported_languages()}


def check_voice_exists(voice: str) -> None:
    if voice.lower() not in _voices():
        regional = [name for name in _voices() if name.startswith(f"{voice.lower()}-")]
        advice = suggest(voice, regional or _voices())
        raise UserError(f"data.language={voice} is neither an eSpeak voice nor 'letters'. {advice}")


def has_dictionary(voice: str) -> bool:
    """A voice with none says nothing at all. Norwegian's and West Armenian's go by other names."""
    language = voice.lower().split("-")[0]
    name = {"nb": "no", "hyw": "hy", "ltg": "lv"}.get(language, language)
    return Path(espeakng_loader.get_data_path(), f"{name}_dict").is_file()


@functools.cache
def _backend(voice: str, with_stress: bool = False) -> EspeakBackend:
    """One per voice and process, since each loads a copy of the library that is never freed."""
    check_voice_exists(voice)
    # Its warnings count words that eSpeak fused and language flags that it removed: both are expected.
    quiet = logging.Logger("phonemizer", logging.CRITICAL)
    return EspeakBackend(
        _voices()[voice.lower()], language_switch="remove-flags", with_stress=with_stress, logger=quiet
    )


@functools.cache
def _wrapper() -> EspeakWrapper:
    """One more copy of the library, which takes each voice in turn."""
    _library()
    return EspeakWrapper()


@functools.lru_cache(1)
def _wrapper_with(voice: str) -> EspeakWrapper:
    _wrapper().set_voice(_voices()[voice.lower()])
    return _wrapper()


def raw_phones(text: str, voice: str) -> str:
    """eSpeak's own output: _ between phones, with stress, and with a flag such as (en) at each switch."""
    return _wrapper_with(voice).text_to_phonemes(text)


def voice_that_says(said: Mapping[str, str]) -> str | None:
    """The voice that gives most of these texts the phones that they have, which are run together."""

    def count(voice: str, most: int) -> int:
        texts = list(islice(said, most))
        plain = (re.sub(r"[^\w\s'-]", " ", normalise(text, voice)) for text in texts)
        spoken = (NOT_PHONES.sub("", raw_phones(text, voice)) for text in plain)
        return sum(phones == said[text] for text, phones in zip(texts, spoken, strict=True))

    tried = min(len(said), TEXTS_FOR_ALL_VOICES)
    needed = min(LEAST_SHARE_SAID * tried, max(1, tried - 1))
    likely = [voice for voice in _voices() if has_dictionary(voice) and count(voice, tried) >= needed]
    return max(likely, key=lambda voice: count(voice, TEXTS_FOR_LIKELY_VOICES), default=None)


def espeak_version() -> str:
    return ".".join(map(str, _library().version()))


def voice_file(voice: str) -> str:
    """The name by which the library itself knows a voice: `gmw/en` for `en-gb`."""
    return _backend(voice)._espeak.voice.identifier


def speak(texts: Sequence[str], voice: str, tense: bool = True) -> Iterator[Words]:
    """Each normalised text's words as phones, without stress. Words are eSpeak's own: it fuses "of a".

    Unless `tense`, Korean's tense consonants are merged with its plain ones, as in runs of format 1.
    """
    korean = tense and voice.lower() == "ko"

    def write(path: Path) -> None:
        backend = _backend(voice, with_stress=True) if korean else _backend(voice)
        with path.open("w", encoding="utf-8") as file, progress("Transcribing", len(texts)) as advance:
            for start in range(0, len(texts), CHUNK):
                chunk = list(texts[start : start + CHUNK])
                # The backend's method keeps empty lines, which phonemizer's `phonemize` function drops.
                lines = backend.phonemize(chunk, separator=SEPARATOR, strip=True)
                if korean:
                    lines = [line.translate(KOREAN_MARKS) for line in lines]
                file.writelines(f"{line}\n" for _, line in zip(chunk, lines, strict=True))
                advance(len(chunk))

    key = digest([f"{voice} tense" if korean else voice, espeak_version(), version("phonemizer"), *texts])
    with cached(f"phones/{key}.txt", write).open(encoding="utf-8") as file:
        yield from map(parse, file)
