"""One process's part in a run, up to the end of Lightning's `fit`."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins.environments import ClusterEnvironment

from phonvis import models
from phonvis.device import announce
from phonvis.errors import UserError
from phonvis.memory import keep_freed_memory
from phonvis.models.base import GradientModel, Model
from phonvis.nn.product import has_bfloat16
from phonvis.probes.base import describe
from phonvis.probes.callback import ProbeCallback
from phonvis.runs import checkpoint
from phonvis.runs.checkpoint import Checkpoint, Metadata
from phonvis.runs.checkpointer import Checkpointer
from phonvis.runs.folder import RunFolder
from phonvis.tasks import warm_start
from phonvis.tasks.compatible import check_features, check_speech
from phonvis.tasks.prepare import check_training, prepare
from phonvis.tasks.recognition import recognizer_for
from phonvis.tasks.resume import has_work_left
from phonvis.tasks.settings import build
from phonvis.tasks.trainer import make_trainer, refusal

log = logging.getLogger(__name__)


class Training:
    """Making one checks the settings and prepares the data. Then call `start`, and `fit` if there is work."""

    model: Model
    last: Checkpoint | None

    def __init__(
        self,
        config: Mapping[str, Any],
        folder: RunFolder,
        callbacks: Sequence[Callback],
        environment: ClusterEnvironment,
    ) -> None:
        if config["checkpoints"] not in ("best", "all"):
            raise UserError(f"checkpoints={config['checkpoints']}: choose best or all.")
        self.config, self.folder, self.callbacks = dict(config), folder, callbacks
        self.checkpointer = Checkpointer(folder, keep_all=config["checkpoints"] == "all")
        for callback in callbacks:
            if isinstance(callback, ModelCheckpoint) and callback.dirpath is None:
                callback.dirpath = str(folder.last.parent / "lightning")
        self.trainer = make_trainer(config, [*callbacks, self.checkpointer], environment)
        self.device = self.trainer.strategy.root_device
        notes = []
        if self.trainer.precision == "bf16-mixed" and self.device.type == "cpu" and not has_bfloat16():
            # Imitating it is a hundred times slower, and torch's LSTM cannot.
            self.config["trainer"] = {**config["trainer"], "precision": "32-true"}
            self.trainer = make_trainer(self.config, [*callbacks, self.checkpointer], environment)
            notes.append("The processor has no bfloat16, so bf16-mixed ran as 32-true.")
            log.warning(notes[-1])
        check_training(config, self.trainer.world_size)
        self.source = (
            checkpoint.load(Path(config["init"])) if config["init"] and not folder.last.exists() else None
        )
        announce(self.device)
        begun = (
            checkpoint.load(folder.last)
            if config["data"].get("recognizer") and folder.last.exists()
            else None
        )
        self.recognizer = recognizer_for(config["data"], str(self.device), begun)
        self.data = prepare(config, str(self.device), self.recognizer)
        self.data.corpus.notes += notes
        self.fingerprint = self.data.fingerprint()

    def start(self, resume: bool) -> bool:
        """Make the model, new or from the last checkpoint. Return whether there is anything to train."""
        config, data = self.config, self.data
        self.last = checkpoint.load(self.folder.last) if resume and self.folder.last.exists() else None
        if self.last:
            data.bind(self.last.metadata.schema)
        elif self.source:
            check_features(self.source.metadata.schema, data.features)
            check_speech(self.source.metadata.schema, data.hearing.encoder)
            data.bind(warm_start.extend_schema(data.schema, self.source))
        datamodule = models.find(config["model"]["name"]).datamodule
        self.module = datamodule(data.fitted_rows(), data.validation_rows(), data.batch_size, config["seed"])
        if self.last:
            self.model, self.checkpointer.metadata = self.last.model.train(), self.last.metadata
        else:
            self.model, self.checkpointer.metadata = self._new_model()
        if config["init"]:  # Rows that the first run was fitted on must not pick this one's best.
            keys = checkpoint.row_keys(data.subset("val").utterances if len(self.module.validation) else ())
            unseen = ~torch.isin(keys, self.checkpointer.metadata.fitted)
            self.module.validation = self.module.validation.select(unseen.nonzero()[:, 0].tolist())
        if isinstance(self.model, GradientModel):
            self.model.make_optimizer = build(config["optimizer"], _partial_=True)
            if config["scheduler"]:
                self.model.make_scheduler = build(config["scheduler"], _partial_=True)
            self.model.optimizer_and_scheduler(
                total_steps=1
            )  # A bad setting shows before anything is written.
        return self.last is None or has_work_left(self.last, self.trainer)

    def fit(self) -> None:
        keep_freed_memory()
        for callback in self.callbacks:
            if isinstance(callback, ProbeCallback) and self.trainer.is_global_zero:
                callback.choose_sample(self.data, self.model)
                if described := {name: describe(name, one) for name, one in callback.probes.items()}:
                    self.folder.write_details({"training_probes": described})
        start = self.last.path if self.last else None
        try:
            self.trainer.fit(self.model, datamodule=self.module, ckpt_path=start, weights_only=True)
        except MisconfigurationException as error:
            raise refusal(error) from None

    def _new_model(self) -> tuple[Model, Metadata]:
        config, data = self.config, self.data
        model = models.build(config["model"], data.schema, config["seed"])
        drawn = _encoder_state(model)
        torch.manual_seed(config["seed"])
        model.initialise(self.module.fitted)
        metadata = Metadata(
            model=config["model"],
            data=config["data"],
            seed=config["seed"],
            schema=data.schema,
            fingerprint=self.fingerprint,
            fitted=checkpoint.fitted_keys(data.fitted_utterances()),
            word_counts=dict(data.word_counts),
            recognizer=self.recognizer.saved.packed() if self.recognizer else None,
            initial_state={
                name: tensor
                for name, tensor in _encoder_state(model).items()
                if name not in drawn or not torch.equal(tensor, drawn[name])
            },
        )
        if self.source and isinstance(model, GradientModel):
            warm_start.take_weights(model, self.source)
            earlier = self.source.metadata  # What that run was fitted on is not held out of this one.
            counts = Counter(earlier.word_counts) + Counter(metadata.word_counts)
            metadata = replace(
                metadata, fitted=torch.cat([metadata.fitted, earlier.fitted]), word_counts=dict(counts)
            )
        return model, metadata


def _encoder_state(model: Model) -> dict[str, torch.Tensor]:
    state = model.state_dict().items()
    return {
        name: t.clone() for name, t in state if name.startswith("encoder.") and isinstance(t, torch.Tensor)
    }
