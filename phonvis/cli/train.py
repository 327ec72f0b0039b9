"""`phonvis train`."""

import logging
import shlex
from pathlib import Path
from typing import Any

from phonvis.cli import console
from phonvis.cli.job import Job
from phonvis.cli.tracking import Tracker
from phonvis.errors import UserError, some
from phonvis.paths import PATH_KEYS
from phonvis.report import tables
from phonvis.report.summary import summary_tables
from phonvis.runs import sweep
from phonvis.runs.folder import RunFolder
from phonvis.tasks.settings import build_all
from phonvis.tasks.train import describe_run, train

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    resume = job.path("resume")
    if resume:
        folder = RunFolder(resume)
        config = _resumed_config(folder, job)
        if folder.finished and config == folder.read_config():
            log.info(f"{folder.path} is finished. To train on, add a higher trainer.max_epochs.")
            return
    else:
        folder = RunFolder(Path(job.config["output_dir"]) if job.number is None else job.sweep_folder)
        config = _new_config(folder, job)
        if folder.started and (earlier := folder.read_config())["launch"] == config["launch"]:
            if folder.finished:
                return
            log.info("This job was requeued, and goes on where it stopped.")
            resume, config["run"] = folder.path, earlier["run"]
    tracker = Tracker(**config["logger"])
    callbacks = list(build_all(config["callbacks"]).values())
    try:
        figures = train(config, folder, callbacks, lambda: tracker.open(folder), resume=bool(resume))
    except (KeyboardInterrupt, SystemExit) as stop:
        if folder.started:
            log.info(f"Stopped. To go on: phonvis train resume={shlex.quote(str(folder.path))}")
        # Lightning exits with 0 on SIGTERM and 1 on Ctrl-C. A launcher's own status asks for a requeue.
        status = getattr(stop, "code", None)
        raise SystemExit(130 if status in (None, 0, 1) else status) from None
    console.show(tables.result_tables(figures))
    log.info(f"\nThese are epoch {figures['best_epoch']}'s figures. The run is in {folder.path}")
    if job.path("resume") and (folder.path.parent / "multirun.yaml").is_file():
        summarise(RunFolder(folder.path.parent))


def _new_config(folder: RunFolder, job: Job) -> dict[str, Any]:
    config = job.config
    settings = dict(sweep.flatten(config))
    shrunk = [
        f"{key}={settings[key]}"
        for key in ("model.hidden", "model.lr", "trainer.max_epochs")
        if key not in job.typed and settings.get(key, "") == job.small.get(key.partition(".")[2])
    ]
    if shrunk:
        log.info(f"To be quick, this data replaces the model's defaults with {', '.join(shrunk)}.")
    about = describe_run(config, job.typed, None if job.number is None else config["launch"])
    return config | {"output_dir": str(folder.path), "run": about}


def _resumed_config(folder: RunFolder, job: Job) -> dict[str, Any]:
    """The run's own config, with the trainer settings and the data's places that were typed again."""
    if jobs := folder.jobs():
        unfinished = [str(run.path) for run in jobs if not run.finished] or ["there is none"]
        raise UserError(f"{folder.path} holds a sweep. Resume each unfinished job: {some(unfinished)}.")
    config = folder.read_config()
    saved, typed = dict(sweep.flatten(config)), dict(sweep.flatten(job.config))
    for key in job.typed:
        section, _, name = key.partition(".")
        if (name and section in ("trainer", "logger")) or (section == "data" and key in PATH_KEYS):
            config[section][name] = job.config[section][name]
        elif section in ("probes", "callbacks", "similarity"):  # They change nothing that is learned.
            config[section] = job.config[section]
        elif section not in ("resume", "output_dir", "experiment") and any(
            saved.get(k) != typed.get(k) for k in (key, f"{key}.name")
        ):
            raise UserError(f"{key} cannot change in a resumed run. Leave it out, or start a new run.")
    if callback := config["callbacks"].get("probes"):
        callback |= {key: config[key] for key in ("probes", "similarity")}
    # The folder may be someone else's, so it runs only code that this command's own config names too.
    named, own = ({str(v) for k, v in sweep.flatten(c) if "_target_" in k} for c in (config, job.config))
    if foreign := sorted(named - own):
        raise UserError(
            f"The run used {some(foreign)}. If you trust it, repeat its probes= and callbacks= here."
        )
    return config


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
    if failed := sorted((run.path.name for run in jobs if not run.finished), key=int):
        log.warning(f"These jobs are not finished, and are in no table: {some(failed, 20)}.")
    return int(bool(failed))
