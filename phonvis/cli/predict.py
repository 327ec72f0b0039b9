"""`phonvis predict`."""

import logging
from pathlib import Path

from phonvis.data.corpus import SPLITS
from phonvis.data.delimited import check_table_name
from phonvis.errors import UserError
from phonvis.models.aligner import Aligner
from phonvis.models.recognizer import Recognizer
from phonvis.models.spotter import Spotter
from phonvis.paths import PATH_KEYS
from phonvis.runs.folder import RUN_FILES
from phonvis.tasks import predict, spot, transcribe
from phonvis.tasks.job import Job
from phonvis.tasks.trained import Trained, load

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    trained, source, output = (
        load(job.config["checkpoint"], job.accelerator),
        Path(job.config["input"]),
        Path(job.config["output"]),
    )
    gallery, words, soft, pharaoh = map(job.path, ("gallery", "words", "soft", "pharaoh"))
    layer = job.config["layer"]
    outputs = [path for path in (output, words, soft, pharaoh) if path]
    files = [path.resolve() for path in (source, trained.saved.path, gallery, *outputs) if path]
    corpus = [
        Path(place).resolve()
        for key, places in trained.saved.metadata.data.items()
        if places and f"data.{key}" in PATH_KEYS
        for place in (places if isinstance(places, list) else [places])
    ]
    own = [trained.saved.folder.path.resolve() / name for name in RUN_FILES if trained.saved.folder.started]
    if len(set(files)) < len(files) or {path.resolve() for path in outputs} & {*corpus, *own}:
        raise UserError("An output would overwrite an input, another output or a file of the run. Rename it.")
    if isinstance(trained.model, Spotter) and layer is None:
        _spot(job, trained, trained.model)
        log.info(f"Saved {', '.join(map(str, outputs))}")
        return
    if job.config["find"] is not None:
        raise UserError(
            "find= searches recordings with a spotter, and does not go with layer=. Leave it out."
        )
    if isinstance(trained.model, Recognizer) and layer is None:
        if soft or pharaoh or gallery:
            raise UserError("soft=, pharaoh= and gallery= are not for a recogniser. Leave them out.")
        _transcribe(trained, job, outputs)
        return
    aligns = isinstance(trained.model, Aligner) and layer is None
    if (words or soft or pharaoh) and not aligns:
        raise UserError("words=, soft= and pharaoh= are for an aligner's alignments. Leave them out.")
    if gallery and (aligns or layer is not None):
        raise UserError("gallery= ranks images with a grounding model, and does not go with layer=.")
    if (output.suffix == ".npz") == bool(aligns or gallery):
        advice = (
            "a table: end it in .tsv, .csv or .xlsx"
            if aligns or gallery
            else "vectors: end it in .npz, or add gallery=DIR"
        )
        raise UserError(f"output={output} is to hold {advice}.")
    for table in (output if aligns or gallery else None, words, soft):
        if table:
            check_table_name(table)
    data = predict.read_input(trained, source, job.config["data"], aligns)
    if aligns and isinstance(trained.model, Aligner):
        predict.write_alignments(trained.model, data, output, words, soft, pharaoh)
    elif gallery:
        predict.write_matches(trained, data.subset(*SPLITS), gallery, job.config["top"], output)
    else:
        predict.write_vectors(trained, data.subset(*SPLITS), layer, output)
    log.info(f"Saved {len(data.subset(*SPLITS)):,} utterances in {', '.join(map(str, outputs))}")


def _transcribe(trained: Trained, job: Job, outputs: list[Path]) -> None:
    """`outputs` are the table of phones and, if it is asked for, that of words."""
    for table in outputs:
        check_table_name(table)
    data = predict.read_input(trained, Path(job.config["input"]), job.config["data"], aligns=False)
    transcribe.write_phones(trained.recognizer, data.corpus.utterances, outputs[0])
    for words in outputs[1:]:
        transcribe.write_word_times(trained.recognizer, data.corpus.utterances, words)
    log.info(f"Saved {len(data.subset(*SPLITS)):,} utterances in {', '.join(map(str, outputs))}")


def _spot(job: Job, trained: Trained, model: Spotter) -> None:
    output, words, sought = Path(job.config["output"]), job.path("words"), job.config["find"]
    for table in filter(None, (output, words)):
        check_table_name(table)
    if job.path("soft") or job.path("pharaoh") or job.path("gallery") or (words and sought is not None):
        raise UserError("A spotter writes tables: give output= with either words= or find=, or add layer=.")
    data = predict.read_input(trained, Path(job.config["input"]), job.config["data"], aligns=False)
    if sought is None:
        spot.write_spotted(model, data, output, words)
    else:
        listed = sought if isinstance(sought, list) else [sought]
        spot.write_found(model, data, list(map(str, listed)), job.config["top"], output)
