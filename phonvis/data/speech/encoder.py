"""Which frozen encoder, and which of its layers, a corpus's frames come from."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from phonvis.data.cache import cache_folder, cached, digest, file_digests
from phonvis.data.store import Store
from phonvis.errors import UserError

DEFAULT_ENCODER = "openai/whisper-small"
DEFAULT_DEPTH_SHARE = 1 / 2  # How far up an encoder its default layer lies.
FRAME_RULES = 1  # Raised when the same recording comes to give other frames.


@dataclass(frozen=True)
class SpeechEncoder:
    """Plain values only: it is saved in each checkpoint, so that new recordings are heard as in training."""

    name: str  # On the Hugging Face hub, or a folder.
    weights: str  # What tells its weights from others', wherever they lie.
    layer: int
    depth: int
    width: int

    @classmethod
    def named(cls, name: str, layer: int | None = None) -> "SpeechEncoder":
        """Its sizes are cached too, so a run whose frames are all there does not wait for transformers."""
        folder, weights = Path(name), name
        if folder.is_dir():
            weights = digest(file_digests(sorted(file for file in folder.glob("[!.]*") if file.is_file())))
        elif folder.is_absolute():
            raise UserError(f"data.speech_encoder={name}: no such folder. Check the path.")

        def write(target: Path) -> None:
            from phonvis.data.speech.network import read_config

            config = read_config(name)
            target.write_text(json.dumps([config.num_hidden_layers, config.hidden_size]))

        depth, width = json.loads(cached(f"frames/{digest([weights])}.json", write).read_text())
        if layer is not None and layer > depth:
            raise UserError(f"data.speech_layer={layer}: the layers of {name} are 1 to {depth}.")
        return cls(name, weights, layer or math.ceil(DEFAULT_DEPTH_SHARE * depth), depth, width)

    @property
    def key(self) -> str:
        return digest([self.weights, self.layer, FRAME_RULES])

    def check_same(self, trained: "SpeechEncoder") -> None:
        if self.key != trained.key:
            raise UserError(
                f"The model was trained on frames from {trained}, and {self} gives others. "
                "Set data.speech_encoder and data.speech_layer to match."
            )

    def store(self) -> Store:
        return Store(cache_folder() / "frames" / self.key, "float16")

    def __str__(self) -> str:
        return f"layer {self.layer} of {self.name}"
