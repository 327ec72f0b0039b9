"""`phonvis probe`."""

import logging
from pathlib import Path

from phonvis.cli import console
from phonvis.cli.job import Job
from phonvis.cli.tracking import Tracker
from phonvis.data.ratings import read_ratings
from phonvis.errors import UserError
from phonvis.models.base import Outcome
from phonvis.report.probe_tables import probes_of
from phonvis.runs import sweep
from phonvis.runs.folder import RunFolder
from phonvis.tasks.probe import probe, ratings_of_run
from phonvis.tasks.reopen import data_changes, reopen
from phonvis.tasks.settings import build_all

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    source, output_dir = Path(job.config["checkpoint"]), job.path("output_dir")
    if jobs := RunFolder(source).jobs():
        _probe_sweep(job, source, jobs, output_dir)
        return
    outcome = _probe_run(job, source, output_dir)
    if not outcome.figures:
        raise UserError("No probe suits this model and corpus.")
    for probed in probes_of([outcome.figures], outcome.details):
        console.show([probed.table(), probed.neighbour_table()])


def _probe_run(job: Job, checkpoint: Path, output_dir: Path | None) -> Outcome:
    probes = build_all(job.config["probes"])
    file = job.path("similarity") or (None if "similarity" in job.typed else ratings_of_run(checkpoint))
    ratings = read_ratings(file) if file else None
    run = reopen(checkpoint, data_changes(job.config["data"], job.typed_data), output_dir)
    outcome = probe(run, probes, ratings)
    if run.target and outcome.figures:
        log.info(f"Saved in {run.target.path}, with tables/ and figures/")
        if job.config["wandb"] and run.target.started:
            with Tracker(**run.target.read_config()["logger"]).open(run.target) as logger:
                logger.log_metrics({f"best/{key}": value for key, value in outcome.figures.items()})
    return outcome


def _probe_sweep(job: Job, source: Path, jobs: list[RunFolder], output_dir: Path | None) -> None:
    if unfinished := [run.path.name for run in jobs if not run.finished]:
        log.warning(f"These jobs are not finished, and are left out: {', '.join(unfinished)}.")
    outcomes = {}
    for run in (run for run in jobs if run.finished):
        log.info(f"\nJob {run.path.name}: {run.read_config()['run']['name']}")
        outcomes[run] = _probe_run(job, run.path, output_dir and output_dir / run.path.name)
    if not any(outcome.figures for outcome in outcomes.values()):
        raise UserError(f"{source} has no finished run that a probe suits.")
    for group in sweep.group_runs(list(outcomes), [outcome.figures for outcome in outcomes.values()]):
        for probed in probes_of(group.results, outcomes[group.runs[0]].details):
            table = probed.table()
            table.title += f": {group.label}"
            console.show([table])
    target = output_dir or source
    results = [RunFolder(target / run.path.name).read_results() for run in outcomes]
    sweep.write_summary(sweep.group_runs(list(outcomes), results), target / "summary.csv")
    log.info(f"\nSaved as {target / 'summary.csv'}")
