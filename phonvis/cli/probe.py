"""`phonvis probe`."""

import logging
from pathlib import Path

from phonvis.cli import console
from phonvis.data.ratings import read_ratings
from phonvis.errors import UserError
from phonvis.models.base import Outcome
from phonvis.report.canvas import save_figure, styled
from phonvis.report.probe_figures import by_layer
from phonvis.report.probe_tables import pooled, probes_of
from phonvis.runs import sweep
from phonvis.runs.folder import RunFolder
from phonvis.tasks.job import Job
from phonvis.tasks.loggers import wandb_run
from phonvis.tasks.probe import last_ratings, probe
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
    for probed in probes_of(outcome.figures, outcome.details):
        console.show([probed.table(), probed.neighbour_table()])


def _probe_run(job: Job, checkpoint: Path, output_dir: Path | None) -> Outcome:
    probes = build_all(job.config["probes"])
    ratings = read_ratings(file) if (file := job.path("similarity")) else None
    run = reopen(checkpoint, data_changes(job.config["data"], job.typed_data), output_dir, job.accelerator)
    if not ratings and "similarity" in probes and "similarity" not in job.typed:
        ratings = last_ratings(run)
    outcome = probe(run, probes, ratings)
    if run.target and outcome.figures:
        log.info(f"Saved in {run.target.path}, with tables/ and figures/")
        if job.config["wandb"] and run.target.started:
            with wandb_run(run.target) as logger:
                logger.log_metrics({f"best/{key}": value for key, value in outcome.figures.items()})
    return outcome


def _probe_sweep(job: Job, source: Path, jobs: list[RunFolder], output_dir: Path | None) -> None:
    if unfinished := [run.path.name for run in jobs if not run.finished]:
        log.warning(f"These jobs are not finished, and are left out: {', '.join(unfinished)}.")
    outcomes, failed, target = {}, [], output_dir or source
    for run in (run for run in jobs if run.finished):
        log.info(f"\nJob {run.path.name}: {run.read_config()['run']['name']}")
        with console.reporting_errors() as status:
            outcomes[run] = _probe_run(job, run.path, output_dir and output_dir / run.path.name)
        failed += [run.path.name] * status.code
    if not any(outcome.figures for outcome in outcomes.values()):
        raise UserError(f"{source} has no finished run that a probe suits.")
    groups = sweep.group_runs(
        list(outcomes), [RunFolder(target / run.path.name).read_results() for run in outcomes]
    )
    for group in groups:
        first = group.runs[0].path.name
        for probed in pooled([(outcomes[run].figures, outcomes[run].details) for run in group.runs]):
            table = probed.table()
            table.save(target / "tables" / f"{first}_{probed.name}.csv")
            table.title += f": {group.label}"
            console.show([table])
            with styled():
                for name, figure in by_layer(probed):
                    save_figure(figure, target / "figures" / f"{first}_{name}.png")
    sweep.write_summary(groups, target / "summary.csv")
    log.info(f"\nSaved in {target}: summary.csv, and tables/ and figures/ named by each setting's first job")
    if failed:
        raise UserError(f"These jobs could not be probed, and are in no table: {', '.join(failed)}.")
