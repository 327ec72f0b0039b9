"""Can a linear classifier tell from a phone's state that it ends a word?"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from phonvis.data.schema import PAD
from phonvis.data.subset import Subset
from phonvis.errors import checked
from phonvis.metrics.bootstrap import ratio
from phonvis.nn.encoders import Encoder
from phonvis.probes import logistic, ngrams
from phonvis.probes.base import Findings, Material, Probe, Unsupported, batch_states
from phonvis.probes.frames import Layers, frozen_layers, trained_layers
from phonvis.probes.windows import WINDOW_SECONDS, Windows
from phonvis.progress import progress

LEAST_PHONES = 200
LEAST_GROUPS = 10
STATES_AT_ONCE = 1 << 29  # Numbers. If the layers together have more, they are fitted one after another.
QUICK_C = 0.1
EXAMPLES = 12


class Phones:
    """The phones of the rows that have word boundaries, end to end."""

    def __init__(self, subset: Subset) -> None:
        marked = subset.select(i for i, u in enumerate(subset.utterances) if u.reference.word_ends)
        self.utterances, self.rows = marked.utterances, marked.rows
        self.lengths = np.array([len(u.phones) for u in self.utterances], np.int64)
        self.starts = self.lengths.cumsum() - self.lengths
        self.groups = self.rows.group_of.repeat(self.lengths)
        self.ends = np.zeros(self.lengths.sum(), bool)
        for start, utterance in zip(self.starts, self.utterances, strict=True):
            self.ends[start + np.array(utterance.true_ends()) - 1] = True

    @property
    def enough(self) -> bool:
        return (
            len(self.ends) >= LEAST_PHONES and len(self.rows.groups) >= LEAST_GROUPS and not self.ends.all()
        )

    @cached_property
    def ids(self) -> np.ndarray:
        return np.concatenate(self.rows.phones).astype(np.int64)

    def window(self, size: int) -> np.ndarray:
        """phones × size: each phone and the ones before it, nearest first, padded at an utterance's start."""
        position = np.arange(len(self.ids)) - self.starts.repeat(self.lengths)
        return np.stack([np.where(position >= back, np.roll(self.ids, back), PAD) for back in range(size)], 1)

    def states(self, encoder: Encoder, layers: range) -> Iterator[tuple[int, Tensor, Tensor]]:
        """A layer, some phones' places and their states. END's state is dropped."""
        for batch, states in batch_states(encoder, self.rows):
            time = torch.arange(batch.tokens.shape[1])
            real = time < batch.lengths[:, None] - 1
            places = (torch.from_numpy(self.starts)[batch.indices, None] + time)[real]
            for layer, found in zip(layers, islice(states, layers.start, None), strict=False):
                yield layer, places, found.tokens[real].float()


class BoundaryProbe(Probe):
    title = "Word boundaries"
    view = "shaded_phones"

    @checked("probes.boundaries")
    def __init__(
        self,
        *,
        grid: Annotated[list[PositiveFloat], Field(min_length=1)],
        folds: Annotated[int, Field(ge=2, le=LEAST_GROUPS)],
        ngrams: list[PositiveInt],
        frozen_layers: list[PositiveInt] | None = None,
    ) -> None:
        self.frozen_layers = frozen_layers
        self.grid, self.folds, self.ngrams = sorted(grid), folds, ngrams
        self.headings = {f"ngram_{n}": f"{n}-gram" for n in ngrams}

    def measure(self, encoder: Encoder, material: Material) -> Findings:
        if encoder.unit == "frames":
            return self._in_time(material, partial(trained_layers, encoder))
        if encoder.unit != "phones":
            raise Unsupported("this model reads words, so it is given the boundaries")
        fit, test, findings = Phones(material.fit), Phones(material.test), Findings()
        if not len(fit.ends) or not len(test.ends):
            raise Unsupported("the held-out rows have no word boundaries")
        if not (fit.enough and test.enough):
            return Findings({f"layer_{layer + 1}/items": len(test.ends) for layer in range(encoder.depth)})
        tasks = [(fit.ends, test.ends), *([] if material.quick else [_control_labels(fit, test)])]
        classifiers = self._fit_layers(encoder, fit, [labels for labels, _ in tasks], material.quick)
        margins = torch.empty(encoder.depth, len(tasks), len(test.ends))
        for layer, places, states in test.states(encoder, range(encoder.depth)):
            margins[layer, :, places] = torch.stack([states @ w + b for w, b, _ in classifiers[layer]]).cpu()
        for layer, (predicted, *control) in enumerate((margins > 0).numpy()):
            figures = _score(predicted, test, not material.quick)
            if control:
                right, ones = control[0] == tasks[1][1], np.ones(len(test.ends))
                figures |= ratio("control_accuracy", right, ones, test.groups)
                figures |= ratio("selectivity", (predicted == test.ends) * 1.0 - right, ones, test.groups)
            findings.add(f"layer_{layer + 1}", figures)
        if not material.quick:
            chosen = ", ".join(f"{layer[0].c:g}" for layer in classifiers)
            findings.notes.append(
                f"Fitted on {len(fit.ends):,} phones; n counts the phones scored. C by layer: {chosen}."
            )
            findings.examples = _examples(test, margins[:, 0].sigmoid())
        if encoder.looks_ahead:
            findings.notes.append(
                "This encoder looks ahead, which the n-gram baselines and one-way encoders cannot."
            )
        return findings

    def baselines(self, material: Material) -> dict[str, float]:
        if material.fit.schema.unit == "frames":
            return self._in_time(material, partial(frozen_layers, self.frozen_layers), majority=True).figures
        fit, test, findings = Phones(material.fit), Phones(material.test), Findings()
        if fit.enough and test.enough:
            findings.add("majority", _score(np.full(len(test.ends), fit.ends.mean() > 0.5), test))
            folds = self.split(fit)
            for n in self.ngrams:
                predicted = ngrams.predict(fit.window(n), fit.ends, folds, test.window(n), self.grid)
                findings.add(f"ngram_{n}", _score(predicted, test))
        return findings.figures

    def _in_time(
        self, material: Material, layers_of: Callable[[Subset], Layers], majority: bool = False
    ) -> Findings:
        fit, test = Windows(material.fit), Windows(material.test)
        findings = Findings(notes=[f"n counts windows of {1000 * WINDOW_SECONDS:.0f} ms of speech."])
        grid, enough = [QUICK_C] if material.quick else self.grid, fit.enough and test.enough
        for (name, fit_clips), (_, test_clips) in zip(
            layers_of(fit.subset), layers_of(test.subset), strict=True
        ):
            if not enough:
                findings.add(name, {"items": len(test.ends)})
                continue
            design = (logistic.Dense if material.quick else logistic.Turned)(fit.states(fit_clips))
            found = logistic.fit(design, torch.from_numpy(fit.ends), torch.from_numpy(self.split(fit)), grid)
            predicted = test.states(test_clips) @ found.weight + found.bias > 0
            findings.add(name, _score(predicted.numpy(), test, not material.quick))
        if majority and enough:
            findings.add("majority", _score(np.full(len(test.ends), fit.ends.mean() > 0.5), test))
        return findings

    def split(self, phones: Phones | Windows) -> np.ndarray:
        """Each phone's fold. An image's captions share one."""
        from sklearn.model_selection import GroupKFold  # It takes a second to import.

        folds = np.empty(len(phones.ends), np.int64)
        for fold, (_, held) in enumerate(GroupKFold(self.folds).split(phones.ends, groups=phones.groups)):
            folds[held] = fold
        return folds

    def _fit_layers(
        self, encoder: Encoder, fit: Phones, tasks: Sequence[np.ndarray], quick: bool
    ) -> list[list[logistic.Classifier]]:
        device = next(encoder.parameters()).device
        folds, *labels = (torch.from_numpy(array).to(device) for array in (self.split(fit), *tasks))
        together = max(1, STATES_AT_ONCE // (len(fit.ends) * encoder.width))
        classifiers = []
        with progress("Boundary probe", encoder.depth, shown=not quick) as advance:
            for first in range(0, encoder.depth, together):
                matrices: dict[int, Tensor] = {}
                for layer, places, states in fit.states(
                    encoder, range(encoder.depth)[first : first + together]
                ):
                    if layer not in matrices:
                        matrices[layer] = states.new_empty(len(fit.ends), states.shape[1])
                    matrices[layer][places] = states
                for layer in list(matrices):
                    design = (logistic.Dense if quick else logistic.Turned)(matrices.pop(layer))
                    found = logistic.fit(design, labels[0], folds, [QUICK_C] if quick else self.grid)
                    # A control says what this same classifier can memorise, so it keeps the C.
                    classifiers.append(
                        [found, *(logistic.fit(design, y, folds, [found.c]) for y in labels[1:])]
                    )
                    del design  # Before the next layer's states are gathered.
                    advance(1)
        return classifiers


def _control_labels(fit: Phones, test: Phones) -> tuple[np.ndarray, np.ndarray]:
    """Hewitt and Liang's control: a random label for each pair of phones, as often true as a boundary is."""
    pairs = np.concatenate([fit.window(2), test.window(2)])
    contexts = np.unique(pairs[:, 0] * (pairs.max() + 1) + pairs[:, 1], return_inverse=True)[1]
    labels = (np.random.default_rng(0).random(contexts.max() + 1) < fit.ends.mean())[contexts]
    return labels[: len(fit.ends)], labels[len(fit.ends) :]


def _score(predicted: np.ndarray, test: Phones | Windows, intervals: bool = True) -> dict[str, float]:
    """A system that never predicts a boundary has precision 0."""
    hits = predicted & test.ends
    return {
        **ratio("accuracy", predicted == test.ends, np.ones(len(hits)), test.groups, intervals),
        **(ratio("precision", hits, predicted, test.groups, intervals) or {"precision": 0.0}),
        **ratio("recall", hits, test.ends, test.groups, intervals),
        "items": len(hits),
    }


def _examples(test: Phones, probabilities: Tensor) -> list[dict]:
    """Evenly spaced rows, with each layer's probability of a boundary after each phone."""
    examples = []
    for row in range(0, len(test.rows), math.ceil(len(test.rows) / EXAMPLES)):
        utterance, start = test.utterances[row], test.starts[row]
        own = probabilities[:, start : start + len(utterance.phones)]
        examples.append(
            {
                "text": utterance.source.text,
                "phones": utterance.phones,
                "word_ends": utterance.true_ends(),
                "probabilities": own.double().round(decimals=2).tolist(),
            }
        )
    return examples
