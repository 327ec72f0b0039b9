"""Frames from several layers of the frozen encoder at once, for probes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from phonvis.data.cache import locked
from phonvis.data.speech.encoder import SpeechEncoder
from phonvis.data.utterance import Utterance
from phonvis.progress import progress

CLIPS_SAVED_AT_ONCE = 50


def frames_by_layer(
    utterances: Sequence[Utterance], encoder: SpeechEncoder, layers: Sequence[int]
) -> Iterator[list[np.ndarray]]:
    """For each layer, the frames of each utterance, which must already have those of one layer."""
    encoders = [replace(encoder, layer=layer) for layer in layers]
    _complete({str(u.input.clip): u for u in utterances}, encoders)
    for one in encoders:
        store = one.store()
        values = store.values()
        yield [values[store.places[str(u.input.clip)]].reshape(-1, one.width) for u in utterances]


def _complete(clips: dict[str, Utterance], encoders: Sequence[SpeechEncoder]) -> None:
    """One pass through the network fills every layer's store."""
    lacking = {one.layer: one for one in encoders if clips.keys() - one.store().places.keys()}
    if not lacking:
        return
    from phonvis.data.speech import audio
    from phonvis.data.speech.network import Network

    layers = sorted(lacking)  # Every process takes the locks in this order, so none waits for ever.
    with ExitStack() as locks:
        for layer in layers:
            locks.enter_context(locked(lacking[layer].store().index_file))
        stores = [lacking[layer].store() for layer in layers]
        keys = [key for key in clips if not all(key in store for store in stores)]
        network = Network(encoders[0].name, layers[-1])
        with progress("Speech frames", len(keys)) as advance:
            for first in range(0, len(keys), CLIPS_SAVED_AT_ONCE):
                found = {}
                for key in keys[first : first + CLIPS_SAVED_AT_ONCE]:
                    source = clips[key].source
                    assert source.audio is not None
                    found[key] = network(audio.read(source.audio, source.start or 0.0, source.end), layers)
                for index, store in enumerate(stores):
                    store.append({key: frames[index] for key, frames in found.items() if key not in store})
                advance(len(found))
