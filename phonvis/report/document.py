"""report.html, with its tables and figures as files for a paper."""

import logging
from collections.abc import Sequence
from pathlib import Path

from phonvis.errors import UserError, some
from phonvis.files import write_text
from phonvis.report import sections
from phonvis.report.canvas import styled
from phonvis.report.exhibits import Exports
from phonvis.report.pages import render
from phonvis.report.utterances import utterances
from phonvis.runs.folder import RunFolder
from phonvis.runs.sweep import group_runs

log = logging.getLogger(__name__)

MOST_DETAILED = 6  # Settings that get figures and examples. Each adds seconds and megabytes.


def write_report(paths: Sequence[Path]) -> Path:
    """Report on these runs and sweeps, into the first."""
    groups, exports = group_runs(_finished_runs(paths)), Exports(paths[0] / "report")
    ranked = sorted(groups, key=lambda group: -max(map(sections.validation_merit, group.results)))
    first, *others = map(sections.notes_of, groups)
    with styled():
        page = {
            "title": paths[0].name,
            "runs": sum(len(group.runs) for group in groups),
            "notes": [note for note in first if all(note in notes for notes in others)],
            "summary": [exports.show(exhibit) for exhibit in sections.summary_exhibits(groups)],
            "curves": [exports.show(exhibit) for exhibit in sections.curve_exhibits(groups)],
            "utterances": utterances({group.label: sections.shown_run(group) for group in groups}),
            "sections": [
                sections.setting_section(group, group in ranked[:MOST_DETAILED], exports) for group in groups
            ],
        }
    exports.finish()
    write_text(paths[0] / "report.html", render("report.html", page))
    return paths[0] / "report.html"


def _finished_runs(paths: Sequence[Path]) -> list[RunFolder]:
    runs = []
    for path in paths:
        folder = RunFolder(path.resolve())
        if not (found := [folder] if folder.started else folder.jobs()):
            raise UserError(f"{path} is neither a run folder nor a sweep's. Check the path.")
        runs += found
    if unfinished := [str(run.path) for run in runs if not run.finished]:
        if len(unfinished) == len(runs):
            raise UserError(f"No run is finished. Go on with: phonvis train resume={unfinished[0]}")
        log.warning(f"These runs are not finished, and are left out: {some(unfinished)}.")
    return [run for run in dict.fromkeys(runs) if run.finished]
