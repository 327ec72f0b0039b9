"""Can a linear classifier tell from a frame's state which phone is being said?"""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from phonvis.errors import checked
from phonvis.metrics.bootstrap import ratio
from phonvis.nn.encoders import Encoder
from phonvis.probes.base import Findings, Material, Probe, Unsupported
from phonvis.probes.frames import Layers, TimedClips, frozen_layers, trained_layers


class PhoneProbe(Probe):
    title = "Phones of frames"

    @checked("probes.phones")
    def __init__(
        self,
        *,
        shrinkage: Annotated[float, Field(gt=0, le=1)],
        frozen_layers: list[PositiveInt] | None = None,
    ) -> None:
        self.shrinkage, self.frozen_layers = shrinkage, frozen_layers

    def measure(self, encoder: Encoder, material: Material) -> Findings:
        if encoder.unit != "frames":
            raise Unsupported("this model does not read speech")
        fit, test = TimedClips(material.fit), TimedClips(material.test)
        layers = trained_layers(encoder, fit.subset), trained_layers(encoder, test.subset)
        findings = self._classify(fit, test, *layers, intervals=not material.quick)
        findings.notes.append(
            "Linear discriminant analysis; n counts the frames scored. Pauses are left out."
        )
        return findings

    def baselines(self, material: Material) -> dict[str, float]:
        fit, test = TimedClips(material.fit), TimedClips(material.test)
        fit_layers, test_layers = (frozen_layers(self.frozen_layers, clips.subset) for clips in (fit, test))
        findings = self._classify(fit, test, fit_layers, test_layers, intervals=True)
        if fit.enough and test.enough:
            phones, counts = np.unique([phone for phone in fit.phones() if phone], return_counts=True)
            findings.add("majority", _score(phones[counts.argmax()], test, intervals=True))
        return findings.figures

    def _classify(
        self, fit: TimedClips, test: TimedClips, fit_layers: Layers, test_layers: Layers, intervals: bool
    ) -> Findings:
        findings, labels, scored = Findings(), fit.phones(), test.phones() != ""
        for (name, fit_states), (_, test_states) in zip(fit_layers, test_layers, strict=True):
            if not (fit.enough and test.enough):
                findings.add(name, {"items": int(scored.sum())})
                continue
            classifier = make_pipeline(
                StandardScaler(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage=self.shrinkage)
            )
            classifier.fit(torch.cat(fit_states).numpy()[labels != ""], labels[labels != ""])
            predicted = classifier.predict(torch.cat(test_states).numpy()[scored])
            findings.add(name, _score(predicted, test, intervals))
        return findings


def _score(predicted: np.ndarray, test: TimedClips, intervals: bool) -> dict[str, float]:
    """`predicted` has a phone for each frame outside the pauses, or one for them all."""
    phones = test.phones()
    right = predicted == phones[phones != ""]
    accuracy = ratio("accuracy", right, np.ones(len(right)), test.groups[phones != ""], intervals)
    return {**accuracy, "items": len(right)}
