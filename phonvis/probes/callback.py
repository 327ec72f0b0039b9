"""Running probes at each validation."""

import logging
from collections import Counter
from pathlib import Path

from pydantic import PositiveInt
from pytorch_lightning import Callback, Trainer

from phonvis.data.dataset import Dataset
from phonvis.data.ratings import read_ratings
from phonvis.errors import checked
from phonvis.models.base import Model
from phonvis.probes.base import Material, Probe, Unsupported, halves, run_probe

log = logging.getLogger(__name__)


class ProbeCallback(Callback):
    """Probes a fixed sample of validation `captions`: half to fit on, and half to score."""

    @checked("callbacks.probes")
    def __init__(
        self, *, probes: dict[str, Probe | None], similarity: Path | None, captions: PositiveInt
    ) -> None:
        self.probes = {name: probe for name, probe in probes.items() if probe}
        self.ratings, self.captions = read_ratings(similarity) if similarity else None, captions

    def choose_sample(self, data: Dataset, model: Model) -> None:
        """Called before training. The trainer's own data has no word boundaries to score against."""
        if not hasattr(model, "encoder") or not len(data.subset("val")):
            cause = (
                "there are no validation rows" if hasattr(model, "encoder") else "this model has no encoder"
            )
            log.info(f"Probes are skipped: {cause}.")
            self.probes = {}
        sample = halves(data.subset("val"), self.captions)
        counts = data.word_counts if self.probes else Counter()
        self.material = Material(*sample, counts, self.ratings or data.corpus.ratings, quick=True)

    def on_validation_end(self, trainer: Trainer, model: Model) -> None:  # type: ignore[override]
        if trainer.sanity_checking or not trainer.is_global_zero:
            return
        figures: dict[str, float] = {}
        for name, probe in list(self.probes.items()):
            try:
                found = run_probe(probe, model, self.material).figures
            except Unsupported as cause:
                log.info(f"The {name} probe is skipped: {cause}.")
                del self.probes[name]
            except Exception as error:  # The checkpoint is still to be written.
                log.warning(f"The {name} probe failed, and training goes on without it: {error!r}")
                del self.probes[name]
            else:
                figures |= {f"probe/{name}/{key}": value for key, value in found.items()}
        if figures:
            model.record(figures)
