"""`phonvis predict`."""

import logging
from pathlib import Path

from phonvis.data.corpus import SPLITS
from phonvis.errors import UserError
from phonvis.models.aligner import Aligner
from phonvis.models.recognizer import Recognizer
from phonvis.paths import PATH_KEYS
from phonvis.runs.folder import RUN_FILES
from phonvis.tasks import predict, transcribe
from phonvis.tasks.job import Job
from phonvis.tasks.trained import load

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    trained, source, output = (
        load(job.config["checkpoint"], job.accelerator),
        Path(job.config["input"]),
        Path(job.config["output"]),
    )
    gallery, soft, pharaoh, layer = (
        job.path("gallery"),
        job.path("soft"),
        job.path("pharaoh"),
        job.config["layer"],
    )
    words = job.path("words")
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
    if isinstance(trained.model, Recognizer) and layer is None:
        if soft or pharaoh or gallery or output.suffix == ".npz":
            raise UserError("A recogniser writes tables: give output= and words= alone, or add layer=.")
        data = predict.read_input(trained, source, job.config["data"], aligns=False)
        transcribe.write_phones(trained.recognizer, data.corpus.utterances, output)
        if words:
            transcribe.write_word_times(trained.recognizer, data.corpus.utterances, words)
        log.info(f"Saved {len(data.subset(*SPLITS)):,} utterances in {', '.join(map(str, outputs))}")
        return
    aligns = isinstance(trained.model, Aligner) and layer is None
    if (words or soft or pharaoh) and not aligns:
        raise UserError("words=, soft= and pharaoh= are for an aligner's alignments. Leave them out.")
    if gallery and (aligns or layer is not None):
        raise UserError("gallery= ranks images with a grounding model, and does not go with layer=.")
    if (output.suffix == ".npz") == bool(aligns or gallery):
        advice = (
            "a table: end it in .tsv or .csv"
            if aligns or gallery
            else "vectors: end it in .npz, or add gallery=DIR"
        )
        raise UserError(f"output={output} is to hold {advice}.")
    data = predict.read_input(trained, source, job.config["data"], aligns)
    if aligns and isinstance(trained.model, Aligner):
        predict.write_alignments(trained.model, data, output, words, soft, pharaoh)
    elif gallery:
        predict.write_matches(trained, data.subset(*SPLITS), gallery, job.config["top"], output)
    else:
        predict.write_vectors(trained, data.subset(*SPLITS), layer, output)
    log.info(f"Saved {len(data.subset(*SPLITS)):,} utterances in {', '.join(map(str, outputs))}")
