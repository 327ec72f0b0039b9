"""`phonvis prepare`: fill the caches, and show how the corpus was read."""

import logging

from phonvis.cli import console
from phonvis.cli.job import Job
from phonvis.data.cache import cache_folder
from phonvis.data.corpus import SPLITS, Utterance, spell
from phonvis.data.datamodule import DataModule
from phonvis.data.schema import Needs, count_tokens
from phonvis.errors import UserError
from phonvis.report.tables import Table
from phonvis.tasks.train import prepare

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    output = job.path("output")
    if output and output.exists():
        raise UserError(f"output={output} exists already. Choose another name.")
    if "model" in job.typed:
        data = prepare(job.config)
    else:
        data = DataModule(**job.config["data"])
        data.load(Needs())
    utterances = data.utterances(*SPLITS)
    header = ["split", "utterances", "images", "with features", "phones each", "with boundaries", "with gold"]
    console.show([Table("Corpus", header, [_statistics(data, s) for s in SPLITS if data.utterances(s)])])
    phones = count_tokens(utterances, "phones", None)
    log.info(f"\n{len(phones)} phones: " + "  ".join(f"{p} {count:,}" for p, count in phones.most_common()))
    if concepts := {concept for u in utterances for concept in u.concepts or ()}:
        log.info(f"{len(concepts):,} concepts")
    for utterance in utterances[:: max(1, len(utterances) // 3)][:3]:
        log.info(_describe(utterance))
    log.info(f"\nThe caches are in {cache_folder()}")
    if output:
        if not data.features:
            raise UserError("output= saves image features, and none of the corpus's images was found.")
        data.features.save(output)
        log.info(f"Saved the features of {len(data.features.rows):,} images as {output}")


def _statistics(data: DataModule, split: str) -> list[str]:
    utterances = data.utterances(split)
    images = {u.image for u in utterances if u.image}
    covered = images & data.features.rows.keys() if data.features else set()
    length = sum(len(u.phones or ()) for u in utterances) / len(utterances)
    marked, gold = (sum(getattr(u, name) is not None for u in utterances) for name in ("word_ends", "gold"))
    return [
        split,
        *(f"{n:,}" for n in (len(utterances), len(images), len(covered), round(length, 1), marked, gold)),
    ]


def _describe(u: Utterance) -> str:
    fields = {
        "image": u.image,
        "text": u.text,
        "phones": spell(u.phones or (), u.word_ends),
        "concepts": " ".join(u.concepts or ()),
        "gold": " ".join(u.gold or ()),
    }
    return "\n".join(
        [f"\n{u.id} ({u.split})", *(f"  {name:9}{value}" for name, value in fields.items() if value)]
    )
