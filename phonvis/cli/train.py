"""`phonvis train`."""

import logging
import shlex

import yaml

from phonvis.cli import console
from phonvis.errors import some
from phonvis.report import tables
from phonvis.report.summary import summary_tables
from phonvis.runs import sweep
from phonvis.runs.folder import RunFolder
from phonvis.stopping import STOPPED
from phonvis.tasks.job import Job
from phonvis.tasks.objective import objective
from phonvis.tasks.train import folder_of, train

log = logging.getLogger(__name__)


def run(job: Job) -> float | None:
    """Return the run's validation figure, for a search to choose by."""
    folder = folder_of(job)
    try:
        figures = train(job)
    except (KeyboardInterrupt, SystemExit) as stop:
        if folder.started:
            log.info(f"Stopped. To go on: phonvis train resume={shlex.quote(str(folder.path))}")
        # Lightning exits with 1 on Ctrl-C. A launcher's own status asks for a requeue.
        status = getattr(stop, "code", None)
        raise SystemExit(STOPPED if status in (None, 0, 1) else status) from None
    if figures is None:  # Another process leads the run.
        return None
    console.show(tables.result_tables(figures))
    log.info(f"\nThese are epoch {figures['best_epoch']}'s figures. The run is in {folder.path}")
    if job.path("resume") and (folder.path.parent / "multirun.yaml").is_file():
        summarise(RunFolder(folder.path.parent))
    return objective(folder, job.config["objective"], job.direction)


def summarise(folder: RunFolder) -> int:
    """Show and save a sweep's table. Return 1 if one of its jobs did not finish."""
    console.set_up()
    jobs = [RunFolder(path) for path in folder.path.iterdir() if path.name.isdigit()]
    if finished := [run for run in folder.jobs() if run.finished]:
        groups = sweep.group_runs(finished)
        sweep.write_summary(groups, folder.path / "summary.csv")
        console.show(summary_tables(groups))
        for note in dict.fromkeys(note for run in finished for note in run.read_config()["run"]["notes"]):
            log.info(note)
        log.info(f"\nSaved as {folder.path / 'summary.csv'}")
    if (searched := folder.path / "optimization_results.yaml").is_file():
        found = yaml.safe_load(searched.read_text(encoding="utf-8"))
        best = " ".join(f"{key}={value}" for key, value in found["best_params"].items())
        log.info(f"The search's best is {best}, with a validation figure of {found['best_value']:.3f}.")
    if failed := sorted((run.path.name for run in jobs if not run.finished), key=int):
        log.warning(f"These jobs are not finished, and are in no table: {some(failed, 20)}.")
    return int(bool(failed))
