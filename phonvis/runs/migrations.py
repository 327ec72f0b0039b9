"""Bringing the files of an earlier format up to the present one, in memory. Each keeps its figures."""

from typing import Any

FORMAT = 2

# Format 1 had no such keys. Its text is read by the rules of its time, which are the ones its model knows.
FORMAT_1_DATA = {"boundaries": "hidden", "known": None, "fraction": 1.0, "noise": 0.0, "rules": 1}
FORMAT_1_MODELS: dict[str, dict[str, Any]] = {
    "phon_contrastive": {"opening": None},
    "smt": {"from_pixels": "named"},
    "segmental": {
        # With its length_penalty, the phrase model finds the words, and these three have no effect.
        "cut_above": 0.5,
        "known_bonus": 1.0,
        "sample_phones": 500_000,
        "word_bonus": 1.5,
        "concept_floor": 0.15,
        "concept_ceiling": 9.0,
        "full_head_length": 4,
        "tolerance": 5e-4,
    },
}
FORMAT_1_SEGMENTAL_ITERATIONS = 24
FORMAT_1_RUN: dict[str, Any] = {
    "optimizer": {"_target_": "torch.optim.Adam", "weight_decay": 0.0},
    "scheduler": {},
    "checkpoints": "best",
    "plots": True,
    "init": None,
    "objective": None,
}
_HALVING = {
    "_target_": "torch.optim.lr_scheduler.ReduceLROnPlateau",
    "factor": 0.5,
    "patience": 0,
    "threshold": 0.0,
    "eps": 0.0,
}
FORMAT_1_OPTIMISERS: dict[str, dict[str, Any]] = {
    "nmt_time": {"scheduler": _HALVING},
    "nmt_concept": {"scheduler": _HALVING},
    "phon_contrastive": {
        "optimizer": {"_target_": "torch.optim.AdamW"},
        "scheduler": {"_target_": "phonvis.nn.schedules.linear", "warmup_steps": 10},
    },
}


def migrate_config(config: dict[str, Any]) -> dict[str, Any]:
    """A run's config.yaml."""
    if config["run"].get("format", 1) == 1:
        _migrate_settings(config)
        trainer = config["trainer"]
        if (
            config["model"]["name"] == "segmental"
            and not 0 < trainer["max_epochs"] < FORMAT_1_SEGMENTAL_ITERATIONS
        ):
            trainer["max_epochs"] = FORMAT_1_SEGMENTAL_ITERATIONS
        config |= FORMAT_1_RUN | FORMAT_1_OPTIMISERS.get(config["model"]["name"], {})
        if config["data"]["batch_size"] is None:
            config["optimizer"] = {}
        if config["model"]["name"] == "phon_contrastive":
            config["optimizer"] = config["optimizer"] | {"weight_decay": config["model"]["weight_decay"]}
        config["logger"] = {"_target_": "phonvis.tasks.wandb_logger.RunLogger", **config["logger"]}
        config["run"] |= {"format": FORMAT, "paths": [], "out_of_time": False}
    return config


def migrate_checkpoint(content: dict[str, Any]) -> dict[str, Any]:
    """All that a .ckpt holds."""
    metadata = content["phonvis"]
    if metadata["format"] == 1:
        _migrate_settings(metadata)
        schema, state = metadata["schema"], content["state_dict"]
        schema["transcriber"] = {
            "language": schema.pop("language"),
            "inventory": schema.pop("inventory"),
            "rules": 1,
        }
        schema["known"] = ()
        if metadata["model"]["name"] == "segmental":
            state["glossing._extra_state"] = None
        if "objective.head.axes" in state:  # It took the roots of any features.
            state["objective.head.takes_roots"] = state["objective.head.axes"].new_ones(()).bool()
        # Of format 1's encoders, only the lattice took anything from the data before training.
        metadata["initial_state"] = {key: state[key] for key in state if key.startswith("encoder.lattice.")}
        if metadata["model"]["name"] in ("nmt_time", "nmt_concept"):  # They halved their rate themselves.
            content["lr_schedulers"] = [{"best": state.pop("lowest_loss").item()}]
        content |= {"figures": {}, "epoch_loss": (0.0, 0)}
        metadata["format"] = FORMAT
    return content


def _migrate_settings(settings: dict[str, Any]) -> None:
    """The `model` and `data` sections, which a config and a checkpoint both have."""
    settings["data"] = settings["data"] | FORMAT_1_DATA
    settings["model"] = settings["model"] | FORMAT_1_MODELS.get(settings["model"]["name"], {})
