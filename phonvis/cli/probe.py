"""`phonvis probe`."""

import logging
from pathlib import Path

from phonvis.cli import console
from phonvis.cli.job import Job, instantiate
from phonvis.data.ratings import read_ratings
from phonvis.errors import UserError
from phonvis.models.base import Outcome
from phonvis.probes.base import Probe
from phonvis.report.probe_tables import probes_of
from phonvis.runs import sweep
from phonvis.runs.folder import RunFolder
from phonvis.tasks.evaluate import save
from phonvis.tasks.probe import probe
from phonvis.tasks.reopen import best_device, reopen

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    probes, source, output_dir = (
        instantiate(job.config["probes"]),
        Path(job.config["checkpoint"]),
        job.path("output_dir"),
    )
    if strays := [name for name, one in probes.items() if not isinstance(one, Probe)]:
        raise UserError(
            f"probes.{strays[0]} is no probe. Give it the _target_ of a subclass of phonvis.probes.base.Probe."
        )
    if not (jobs := RunFolder(source).jobs()):
        outcome = _probe_one(job, probes, source, output_dir)
        if not outcome.figures:
            raise UserError("No probe suits this model and corpus.")
        return
    if unfinished := [run.path.name for run in jobs if not run.finished]:
        log.warning(f"These jobs are not finished, and are left out: {', '.join(unfinished)}.")
    outcomes = {}
    for run in (run for run in jobs if run.finished):
        log.info(f"\nJob {run.path.name}: {run.read_config()['run']['name']}")
        outcomes[run] = _probe_one(
            job, probes, run.path, output_dir and output_dir / run.path.name, shown=False
        )
    if not any(outcome.figures for outcome in outcomes.values()):
        raise UserError(f"{source} has no finished run that a probe suits.")
    for group in sweep.group_runs(list(outcomes), [outcome.figures for outcome in outcomes.values()]):
        for probed in probes_of(group.results, outcomes[group.runs[0]].details):
            table = probed.table()
            table.title += f": {group.label}"
            console.show([table])
    results = [
        RunFolder(output_dir / run.path.name if output_dir else run.path).read_results() for run in outcomes
    ]
    summary = (output_dir or source) / "summary.csv"
    sweep.write_summary(sweep.group_runs(list(outcomes), results), summary)
    log.info(f"\nSaved as {summary}")


def _probe_one(
    job: Job, probes: dict[str, Probe], checkpoint: Path, output_dir: Path | None, shown: bool = True
) -> Outcome:
    file, trained = job.path("similarity"), RunFolder(checkpoint)
    if "similarity" not in job.typed and not file and trained.started:
        own = Path(trained.read_config().get("similarity") or "")
        file = own if own.is_file() else None
    ratings = read_ratings(file) if file else None
    run = reopen(checkpoint, job.data_changes(), output_dir)
    outcome = probe(run.saved, run.data, probes, ratings, best_device())
    for probed in probes_of([outcome.figures], outcome.details):
        tables = [probed.table(), probed.neighbour_table()]
        console.show(tables if shown else [])
        if run.target:
            tables[0].save(run.target.path / "tables" / f"{probed.name}.csv")
    if run.target and outcome.figures:
        save(
            outcome,
            run.target,
            replaces=tuple(f"probe/{name.removeprefix('probe_')}/" for name in outcome.details),
        )
        log.info(f"{chr(10) * shown}Saved in {run.target.path}, with tables/ and figures/")
    return outcome
