"""`phonvis probe`."""

import logging
from pathlib import Path

from phonvis.cli import console
from phonvis.data.corpus import Ratings
from phonvis.data.ratings import read_ratings
from phonvis.errors import UserError
from phonvis.models.base import Outcome
from phonvis.probes.base import Probe
from phonvis.report.canvas import save_figure, styled
from phonvis.report.figures import save_figures
from phonvis.report.probe_figures import by_layer
from phonvis.report.probe_tables import Probed, pooled, probes_of
from phonvis.runs import sweep
from phonvis.runs.folder import RunFolder
from phonvis.runs.probe_records import aliased_results
from phonvis.tasks.job import Job
from phonvis.tasks.loggers import wandb_run
from phonvis.tasks.probe import last_ratings, probe
from phonvis.tasks.probe_steps import is_checkpoint_folder, probe_steps
from phonvis.tasks.reopen import Reopened, data_changes, reopen
from phonvis.tasks.settings import build_all

log = logging.getLogger(__name__)

NONE_SUITS = "No probe suits this model and corpus."


def run(job: Job) -> None:
    source, output_dir = Path(job.config["checkpoint"]), job.path("output_dir")
    if jobs := RunFolder(source).jobs():
        _probe_sweep(job, source, jobs, output_dir)
    elif is_checkpoint_folder(source):
        _probe_steps(job, source.parent, output_dir)
    else:
        outcome = _probe_run(job, source, output_dir)
        if not outcome.figures:
            raise UserError(NONE_SUITS)
        for probed in probes_of(outcome.figures, outcome.details):
            console.show([probed.table(), *probed.extra_tables()])


def _open(
    job: Job, checkpoint: Path, output_dir: Path | None
) -> tuple[Reopened, dict[str, Probe], Ratings | None]:
    probes = build_all(job.config["probes"])
    ratings = read_ratings(file) if (file := job.path("similarity")) else None
    run = reopen(checkpoint, data_changes(job.config["data"], job.typed_data), output_dir, job.accelerator)
    if not ratings and "similarity" not in job.typed:
        ratings = last_ratings(run, probes)
    return run, probes, ratings


def _wandb_folder(job: Job, run: Reopened) -> RunFolder | None:
    """The run's own folder, if it is to go to W&B. Its pictures, which go too, are drawn afresh."""
    if not (job.config["wandb"] and run.target and run.target.started):
        return None
    save_figures(run.target, run.target.read_results(), {})
    return run.target


def _probe_run(job: Job, checkpoint: Path, output_dir: Path | None) -> Outcome:
    run, probes, ratings = _open(job, checkpoint, output_dir)
    outcome = probe(run, probes, ratings)
    if run.target and outcome.figures:
        log.info(f"Saved in {run.target.path}, with tables/ and figures/")
    if outcome.figures and (folder := _wandb_folder(job, run)):
        figures = aliased_results(folder, outcome.figures)
        with wandb_run(folder) as logger:
            logger.log_metrics({f"best/{key}": value for key, value in figures.items()})
    return outcome


def _probe_steps(job: Job, source: Path, output_dir: Path | None) -> None:
    run, probes, ratings = _open(job, source, output_dir)
    if not (found := probe_steps(run, probes, ratings)):
        raise UserError(NONE_SUITS)
    console.show(curves.table() for curves in found)
    if run.target:
        log.info(f"Saved in {run.target.path}: tables/*_over_training.csv and figures/*_over_training.png")
    if folder := _wandb_folder(job, run):
        rows = [row for curves in found for row in curves.logged()]
        with wandb_run(folder) as logger:
            for key in dict.fromkeys(key for _, figures in rows for key in figures):
                logger.experiment.define_metric(key, step_metric="step")  # type: ignore[attr-defined]
            for step, figures in rows:
                logger.log_metrics(figures, step)


def _probe_sweep(job: Job, source: Path, jobs: list[RunFolder], output_dir: Path | None) -> None:
    if unfinished := [run.path.name for run in jobs if not run.finished]:
        log.warning(f"These jobs are not finished, and are left out: {', '.join(unfinished)}.")
    outcomes, failed, target = {}, [], output_dir or source
    for run in (run for run in jobs if run.finished):
        log.info(f"\nJob {run.path.name}: {run.read_config()['run']['name']}")
        with console.reporting_errors() as status:
            outcomes[run] = _probe_run(job, run.path, output_dir and output_dir / run.path.name)
        if status.code:
            failed.append(run.path.name)
    if not any(outcome.figures for outcome in outcomes.values()):
        raise UserError(f"{source} has no finished run that a probe suits.")
    groups = sweep.group_runs(list(outcomes), [RunFolder(target / run.path.name) for run in outcomes])
    for group in groups:
        for probed in pooled([(outcomes[run].figures, outcomes[run].details) for run in group.runs]):
            _show_setting(probed, group, RunFolder(target))
    sweep.write_summary(groups, target / "summary.csv")
    log.info(f"\nSaved in {target}: summary.csv, and tables/ and figures/ named by each setting's first job")
    if failed:
        raise UserError(f"These jobs could not be probed, and are in no table: {', '.join(failed)}.")


def _show_setting(probed: Probed, group: sweep.Group, target: RunFolder) -> None:
    first, table = group.runs[0].path.name, probed.table()
    table.save(target.tables / f"{first}_{probed.name}.csv")
    table.title += f": {group.label}"
    console.show([table])
    with styled():
        for name, figure in by_layer(probed):
            save_figure(figure, target.figures / f"{first}_{name}.png")
