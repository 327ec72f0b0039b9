"""`phonvis evaluate`."""

import logging
from pathlib import Path

from phonvis.cli import console
from phonvis.errors import UserError
from phonvis.report import tables
from phonvis.tasks.evaluate import save, score
from phonvis.tasks.job import Job
from phonvis.tasks.reopen import data_changes, reopen

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    run = reopen(
        Path(job.config["checkpoint"]),
        data_changes(job.config["data"], job.typed_data),
        job.path("output_dir"),
        job.accelerator,
    )
    outcome = score(run.saved, run.data, run.device)
    console.show(tables.result_tables(outcome.figures))
    if run.target:
        save(outcome, run.target)
        log.info(f"\nSaved in {run.target.path}")
    if not outcome.figures and not outcome.tables:
        raise UserError("There is nothing to score: the data has no held-out val or test rows.")
