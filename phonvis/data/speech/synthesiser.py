"""Sound from eSpeak NG, with the time of each phone. phonemizer has no call for that, so this uses ctypes."""

import _ctypes
import ctypes
import os
import shutil
import tempfile
from typing import Any, NamedTuple, Self

import espeakng_loader
import numpy as np

# These are the values and the structure of eSpeak's speak_lib.h.
SYNCHRONOUS_OUTPUT = 2
PHONE_EVENTS = 0x0001
PHONES_IN_IPA = 0x0002
DO_NOT_EXIT = 0x8000
BY_CHARACTER = 1
UTF8 = 1
RATE_PARAMETER = 1
LAST_EVENT = 0
WORD_EVENT = 1
PHONE_EVENT = 7

BUFFER_MILLISECONDS = 10_000
STRESS = str.maketrans("", "", "ˈˌ'-")  # The marks that phonemizer takes off.


class _Event(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_int),
        ("message", ctypes.c_uint),
        ("text_position", ctypes.c_int),
        ("length", ctypes.c_int),
        ("milliseconds", ctypes.c_int),
        ("sample", ctypes.c_int),
        ("user_data", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    )


_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event)
)


class Spoken(NamedTuple):
    samples: np.ndarray  # From -1 to 1.
    phones: list[str]
    word_ends: list[int]  # The offset just past each word's last phone. Words are eSpeak's: it fuses "of a".
    seconds: list[tuple[float, float]]  # When each phone starts and ends.


class Synthesiser:
    """A private copy of the library, for a `with` block.

    eSpeak carries state from one text to the next, so only a fresh copy gives the same sound every time.
    """

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory()
        self._library = ctypes.CDLL(shutil.copy(espeakng_loader.get_library_path(), self._folder.name))
        self.sample_rate: int = self._library.espeak_Initialize(
            SYNCHRONOUS_OUTPUT,
            BUFFER_MILLISECONDS,
            os.fsencode(espeakng_loader.get_data_path()),
            PHONE_EVENTS | PHONES_IN_IPA | DO_NOT_EXIT,
        )
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))
        self._callback = _Callback(self._receive)  # The library does not keep it alive.
        self._library.espeak_SetSynthCallback(self._callback)
        return self

    def __exit__(self, *exception: object) -> None:
        self._library.espeak_Terminate()
        _ctypes.dlclose(self._library._handle)
        self._folder.cleanup()

    def say(self, text: str, voice: str, words_a_minute: int) -> Spoken:
        """`voice` is a language's file and a variant, such as `gmw/en+f2`."""
        self._sound: list[np.ndarray] = [np.empty(0, np.int16)]
        self._events: list[tuple[int, float, str]] = []
        encoded = text.encode()
        size = ctypes.c_size_t(len(encoded) + 1)
        status = (
            self._library.espeak_SetVoiceByName(voice.encode())
            or self._library.espeak_SetParameter(RATE_PARAMETER, words_a_minute, 0)
            or self._library.espeak_Synth(encoded, size, 0, BY_CHARACTER, 0, UTF8, None, None)
        )
        if status:
            raise RuntimeError(f"eSpeak could not say '{text}' in the voice {voice}: error {status}.")
        samples = np.concatenate(self._sound) / np.float32(1 << 15)
        return Spoken(samples, *_timed_phones(self._events, len(samples) / self.sample_rate))

    def _receive(self, sound: Any, count: int, events: Any) -> int:
        if count > 0:
            self._sound.append(np.frombuffer(ctypes.string_at(sound, 2 * count), np.int16))
        for event in events:
            if event.type == LAST_EVENT:
                break
            if event.type in (WORD_EVENT, PHONE_EVENT):
                self._events.append(
                    (event.type, event.milliseconds / 1000, event.name.decode(errors="ignore"))
                )
        return 0


def _timed_phones(
    events: list[tuple[int, float, str]], duration: float
) -> tuple[list[str], list[int], list[tuple[float, float]]]:
    """A phone lasts until the next event. A word's first starts with the word, before a stop's burst."""
    phones: list[str] = []
    word_ends: list[int] = []
    seconds = []
    word_start = None
    for (kind, time, name), end in zip(events, [*(event[1] for event in events[1:]), duration], strict=False):
        phone = name.translate(STRESS)
        if kind == WORD_EVENT:
            word_start = time
            word_ends.append(len(phones))
        elif phone and not phone.startswith("("):  # A pause has no name, and `(en)` changes the language.
            phones.append(phone)
            seconds.append((time if word_start is None else word_start, end))
            word_start = None
        elif word_start is not None:
            word_start = end
    return phones, sorted({*word_ends, len(phones)} - {0}), seconds
