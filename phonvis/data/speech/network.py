"""A frozen speech encoder from transformers, run on one clip at a time so that no other clip affects it."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from phonvis.data.pretrained import loading_weights
from phonvis.data.speech import FRAME_SAMPLES
from phonvis.errors import UserError

log = logging.getLogger(__name__)

FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")
WINDOW_FRAMES = 1500  # Whisper has positions for 30 seconds.
CONTEXT_FRAMES = 100  # What a longer clip's windows hear beyond the frames that they give.
LOUDNESS = 0.05  # Every clip is scaled to this standard deviation, so a recorder's gain does not matter.
WAV2VEC_FIELD_SAMPLES = 400  # What the convolutions of wav2vec 2.0 take in for one frame.
USUAL_FRAMES = 256


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Without the library's report of the weights that are left unused, which are so on purpose."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with loading_weights(
            f"data.speech_encoder={name}: cannot load it", "give a folder that save_pretrained wrote"
        ):
            yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def read_config(name: str) -> Any:
    with _loading(name):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.model_type not in FAMILIES:
        raise UserError(
            f"data.speech_encoder={name} is a {config.model_type} model. Give one of {', '.join(FAMILIES)}."
        )
    if config.model_type != "whisper" and math.prod(config.conv_stride) != FRAME_SAMPLES:
        raise UserError(f"data.speech_encoder={name} does not give a frame every 20 ms. Choose another.")
    return config


class Network:
    """The lowest `depth` layers of the encoder. The higher ones are not even loaded."""

    def __init__(self, name: str, depth: int, device: str = "cpu") -> None:
        config = read_config(name)
        self.is_whisper, self.device = config.model_type == "whisper", torch.device(device)
        on_cpu = self.device.type == "cpu"
        packs = (
            on_cpu and torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )
        self.dtype = torch.bfloat16 if packs else torch.float32
        config.num_hidden_layers = depth
        if self.is_whisper:
            config.decoder_layers = 0
        log.info(f"Loading {name} (its weights are downloaded once)")
        with _loading(name):
            model, report = transformers.AutoModel.from_pretrained(
                name, config=config, dtype=torch.float32, output_loading_info=True
            )
        if lacking := sorted(key for key in report["missing_keys"] if "encoder." in key):
            raise UserError(f"data.speech_encoder={name} has no weights for {lacking[0]}. Choose another.")
        self.model = (model.encoder if self.is_whisper else model).eval().requires_grad_(False)
        self.model.to(self.device, self.dtype)
        self.layers = (self.model if self.is_whisper else self.model.encoder).layers
        if self.is_whisper:
            self.spectrogram = transformers.WhisperFeatureExtractor(feature_size=config.num_mel_bins)
        if packs and config.model_type != "wavlm":  # WavLM's attention reads its layers' weights itself.
            _pack_linears(self.layers)

    @torch.inference_mode()
    def __call__(self, samples: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]:
        """For each of these layers, counted from 1, frames × width in float16."""
        count = len(samples) // FRAME_SAMPLES
        samples = (samples - samples.mean()) / samples.std()
        pieces = 1 if count <= WINDOW_FRAMES else math.ceil(count / (WINDOW_FRAMES - 2 * CONTEXT_FRAMES))
        windows = []
        for piece in range(pieces):
            start, end = piece * count // pieces, (piece + 1) * count // pieces
            first, last = max(0, start - CONTEXT_FRAMES), min(count, end + CONTEXT_FRAMES)
            states = self._states(samples[first * FRAME_SAMPLES : last * FRAME_SAMPLES])
            windows.append([states[layer - 1][0, start - first : end - first] for layer in layers])
        most = torch.finfo(torch.float16).max
        return [
            torch.cat(parts).float().clamp_(-most, most).half().cpu().numpy()
            for parts in zip(*windows, strict=True)
        ]

    def _states(self, samples: np.ndarray) -> list[Tensor]:
        """What each layer puts out. The samples are shifted so that a frame is centred on its 20 ms."""
        states: list[Tensor] = []

        def keep(layer: nn.Module, inputs: Any, output: Any) -> None:
            states.append(output[0] if isinstance(output, tuple) else output)

        hooks = [layer.register_forward_hook(keep) for layer in self.layers]
        try:
            if self.is_whisper:
                self._run_whisper(LOUDNESS * samples[FRAME_SAMPLES // 2 :])
            else:
                padded = np.pad(samples, (WAV2VEC_FIELD_SAMPLES - FRAME_SAMPLES) // 2)
                self.model(torch.from_numpy(padded)[None].to(self.device, self.dtype))
        finally:
            for hook in hooks:
                hook.remove()
        return states

    def _run_whisper(self, samples: np.ndarray) -> None:
        """Its own `forward` takes nothing but 30 seconds, most of which would be padding."""
        mel = self.spectrogram(
            samples, sampling_rate=self.spectrogram.sampling_rate, padding="longest", return_tensors="pt"
        ).input_features.to(self.device, self.dtype)
        gelu, model = nn.functional.gelu, self.model
        state = gelu(model.conv2(gelu(model.conv1(mel)))).mT.contiguous()
        state += model.embed_positions.weight[: state.shape[1]]
        for layer in self.layers:
            state = layer(state, None)


class _PackedLinear(nn.Module):
    """Its weights are laid out for oneDNN once. `nn.Linear` would do that again for each clip."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), USUAL_FRAMES)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def _pack_linears(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, _PackedLinear(child))
        else:
            _pack_linears(child)
