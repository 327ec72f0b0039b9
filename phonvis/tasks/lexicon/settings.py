"""The few settings that a draft takes. They have the names that they have in `phonvis train`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonvis.data.field import Tiers
from phonvis.data.speech.encoder import DEFAULT_ENCODER, SpeechEncoder
from phonvis.errors import UserError, suggest
from phonvis.nested import flatten
from phonvis.paths import absolute

# Each key, and the field of `Settings` that it sets.
KEYS = {
    "data.tiers.text": "text_tiers",
    "data.tiers.translation": "translation_tiers",
    "data.known": "known",
    "data.inventory": "inventory",
    "data.language": "language",
    "data.boundaries": "boundaries",
    "data.unannotated": "unannotated",
    "data.speech_encoder": "speech_encoder",
    "data.speech_layer": "speech_layer",
    "trainer.accelerator": "accelerator",
}
LISTS = ("data.known", "data.tiers.text", "data.tiers.translation")  # Each takes one value or several.
CHOICES = {
    "data.boundaries": ("given", "hidden", "all"),
    "data.unannotated": ("use", "skip"),
    "trainer.accelerator": ("auto", "cpu", "cuda"),
}


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the reader, or to the config of the model."""

    text_tiers: list[str] | None = None
    translation_tiers: list[str] | None = None
    known: tuple[Path, ...] | None = None  # Empty for data.known=null, which also drops earlier corrections.
    inventory: Path | None = None
    language: str = "letters"
    boundaries: str = "given"  # With all, no sentence is cut but at its spaces.
    unannotated: str = "use"  # What becomes of sound that has neither text nor translation.
    speech_encoder: str = DEFAULT_ENCODER
    speech_layer: int | None = None
    accelerator: str | None = None
    given: frozenset[str] = frozenset()  # The keys that the user gave, also as null.

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        values: dict[str, Any] = {"given": frozenset(key for key, _ in flatten(given))}
        for key, value in flatten(given):
            if key not in KEYS:
                raise UserError(f"{key} is not a setting of phonvis lexicon. {_similar(key)}")
            several = value if isinstance(value, list | tuple) else [] if value is None else [value]
            if key == "data.known":
                values["known"] = tuple(_file(key, path) for path in several)
            elif key in LISTS:
                values[KEYS[key]] = list(map(str, several)) or None
            elif value is not None:
                values[KEYS[key]] = _checked(key, str(value))
        return cls(**values)

    @property
    def tiers(self) -> Tiers:
        return Tiers(self.text_tiers, self.translation_tiers)

    @property
    def encoder(self) -> SpeechEncoder:
        return SpeechEncoder.named(self.speech_encoder, self.speech_layer)

    @property
    def files(self) -> list[Path]:
        """Those that are no part of the corpus, though they may lie in its folder."""
        return [*(self.known or ()), *filter(None, [self.inventory])]


def _checked(key: str, value: str) -> str | int | Path:
    if not value:
        raise UserError(f"{key}= has nothing after it. Give it a value, or leave it out.")
    if key in CHOICES and value not in CHOICES[key]:
        raise UserError(f"{key}={value}: choose from {', '.join(CHOICES[key])}.")
    if key == "data.speech_layer":
        if not (value.isdecimal() and int(value)):
            raise UserError(f"{key}={value}: give a whole number from 1.")
        return int(value)
    if key == "data.speech_encoder" and absolute(value).is_dir():
        return str(absolute(value))
    return _file(key, value) if key == "data.inventory" else value


def _file(key: str, name: str | Path) -> Path:
    if not (path := absolute(name)).is_file():
        raise UserError(f"{key}={name}: there is no such file. Check the path.")
    return path


def _similar(key: str) -> str:
    endings = [known for known in KEYS if known.endswith(f".{key}")]
    return f"Did you mean {endings[0]}?" if endings else suggest(key, [*KEYS, "output_dir"])
