"""From a job's settings to data that is ready for its model."""

from collections.abc import Mapping
from typing import Any

from phonvis import models
from phonvis.data.dataset import Dataset
from phonvis.data.schema import Needs
from phonvis.data.speech.recognition import Recognition
from phonvis.errors import UserError, check_arguments, parameters_of
from phonvis.models.base import GradientModel
from phonvis.tasks.evaluate import scorers_of
from phonvis.tasks.recognition import recognizer_for
from phonvis.tasks.settings import build


def check_model(config: Mapping[str, Any]) -> Needs:
    """Refuse settings that do not suit the model, without building it, and return its needs."""
    seed, name = config["seed"], config["model"]["name"]
    if type(seed) is not int or not 0 <= seed < 2**32:
        raise UserError(f"seed={seed}: give a whole number from 0 to {2**32 - 1}.")
    kind = models.find(name)
    scorers_of(kind)
    needs = kind.needs_with(check_arguments(kind, "model", config["model"], skipped=("name",)))
    batch_size = config["data"].get("batch_size")
    if issubclass(kind, GradientModel):
        if batch_size is None:
            raise UserError("data.batch_size=None does not suit this model. Give it a number.")
        if not config["optimizer"]:
            raise UserError(f"{name} needs an optimiser. Add optimizer=adam.")
        if "lr" in config["optimizer"]:
            raise UserError("optimizer.lr: the rate is the model's. Write model.lr.")
        return needs
    if batch_size is not None:
        raise UserError(f"data.batch_size={batch_size} does not suit {name}, which takes all rows at once.")
    for key in ("optimizer", "scheduler", "init"):
        if config.get(key):
            raise UserError(
                f"{key} is not a setting of {name}, which is not trained by gradients. Leave it out."
            )
    return needs


def check_training(config: Mapping[str, Any], processes: int) -> None:
    """Refuse, besides what `check_model` does, the settings that training would pass over."""
    check_model(config)
    name, typed, trainer = config["model"]["name"], config["run"]["typed"], config["trainer"]
    kind = models.find(name)
    if not issubclass(kind, GradientModel):
        if processes > 1:
            raise UserError(
                f"trainer.devices={trainer['devices']}: {name} is fitted in one process. Set it to 1."
            )
        return
    chosen = [key for key in typed if key.startswith(("optimizer", "scheduler"))]
    if chosen and kind.configure_optimizers is not GradientModel.configure_optimizers:
        raise UserError(f"{chosen[0]} is not read: {name} has a configure_optimizers of its own.")
    if config["scheduler"] and "_target_" not in config["scheduler"]:
        raise UserError("scheduler=none has no settings. Choose another, such as scheduler=cosine.")
    if "scheduler" in typed and config["scheduler"] and trainer["max_epochs"] == trainer["max_steps"] == -1:
        scheduler = build(config["scheduler"], _partial_=True)
        if "total_steps" in parameters_of(scheduler.func).keys() - scheduler.keywords.keys():
            raise UserError("This scheduler needs the run's length. Give trainer.max_epochs or max_steps.")
    decays = config["model"].get("weight_decay"), config["optimizer"].get("weight_decay")
    if name in models.BUILT_IN and "model.weight_decay" in typed and decays[0] != decays[1]:
        raise UserError("model.weight_decay is read by optimizer=adamw alone. Write optimizer.weight_decay.")


def prepare(config: Mapping[str, Any], device: str = "cpu", recognizer: Recognition | None = None) -> Dataset:
    """Check the model's and the data's settings, then load the corpus and fill the caches."""
    needs = check_model(config)
    data = Dataset(**config["data"])
    data.load(needs, device, recognizer or recognizer_for(config["data"], device))
    data.bind(data.make_schema(needs))
    return data
