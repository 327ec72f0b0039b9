"""`phonvis prepare`: fill the caches, and show how the corpus was read."""

import logging

from phonvis.cli import console
from phonvis.data.cache import cache_folder
from phonvis.data.corpus import SPLITS
from phonvis.data.dataset import Dataset
from phonvis.data.schema import Needs, count_tokens
from phonvis.data.segments import spell
from phonvis.data.utterance import Utterance
from phonvis.device import choose_device
from phonvis.errors import UserError
from phonvis.report.tables import Table
from phonvis.startup import import_quickly
from phonvis.tasks.job import Job

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    output = job.path("output")
    if output and output.suffix != ".npz":
        raise UserError(f"output={output}: image features are saved as an .npz. End the name so.")
    if output and output.exists():
        raise UserError(f"output={output} exists already. Choose another name.")
    data = _load(job, str(choose_device(job.config["trainer"]["accelerator"])))
    utterances = data.utterances(*SPLITS)
    header = ["split", "utterances", "images", "with features", "phones each", "with boundaries", "with gold"]
    console.show([Table("Corpus", header, [_statistics(data, s) for s in SPLITS if data.utterances(s)])])
    phones = count_tokens((u.input for u in utterances), "phones")
    log.info(f"\n{len(phones)} phones: " + "  ".join(f"{p} {count:,}" for p, count in phones.most_common()))
    if concepts := {concept for u in utterances for concept in u.input.concepts or ()}:
        log.info(f"{len(concepts):,} concepts")
    for utterance in utterances[:: max(1, len(utterances) // 3)][:3]:
        log.info(_describe(utterance))
    log.info(f"\nThe caches are in {cache_folder()}")
    if output:
        if not data.features:
            raise UserError("output= saves image features, and none of the corpus's images was found.")
        data.features.save(output)
        log.info(f"Saved the features of {len(data.features.rows):,} images as {output}")


def _load(job: Job, device: str) -> Dataset:
    """Only a model or a recogniser needs Lightning, which is slow to import."""
    if "model" in job.typed:
        return import_quickly("phonvis.tasks.prepare").prepare(job.config, device)
    settings, recognizer = job.config["data"], None
    if settings.get("recognizer"):
        recognizer = import_quickly("phonvis.tasks.recognition").recognizer_for(settings, device)
    data = Dataset(**settings)
    data.load(Needs(takes_boundaries=True), device, recognizer)
    return data


def _statistics(data: Dataset, split: str) -> list[str]:
    utterances = data.utterances(split)
    images = {u.source.image for u in utterances if u.source.image}
    covered = images & data.features.rows.keys() if data.features else set()
    length = sum(len(u.phones) for u in utterances) / len(utterances)
    marked, gold = (
        sum(getattr(u.reference, name) is not None for u in utterances) for name in ("word_ends", "gold")
    )
    return [
        split,
        *(f"{n:,}" for n in (len(utterances), len(images), len(covered), round(length, 1), marked, gold)),
    ]


def _describe(u: Utterance) -> str:
    fields = {
        "image": u.source.image,
        "text": u.source.text,
        "phones": spell(u.phones, u.true_ends()),
        "concepts": " ".join(u.input.concepts or ()),
        "gold": " ".join(u.true_labels() or ()),
    }
    return "\n".join(
        [f"\n{u.id} ({u.split})", *(f"  {name:9}{value}" for name, value in fields.items() if value)]
    )
