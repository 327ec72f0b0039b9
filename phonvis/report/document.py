"""report.html, with its tables and figures as files for a paper."""

import base64
import io
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib import rc_context
from matplotlib.figure import Figure

from phonvis.data.delimited import read_text
from phonvis.errors import UserError, some
from phonvis.files import write_text
from phonvis.nested import flatten
from phonvis.report import comparison, examples, figures
from phonvis.report.canvas import save_figure, styled
from phonvis.report.latex import latex
from phonvis.report.probe_curves import curves_of
from phonvis.report.probe_tables import pooled
from phonvis.report.summary import summary_tables
from phonvis.report.tables import Table, result_tables
from phonvis.runs.folder import RunFolder
from phonvis.runs.sweep import Group, group_runs

log = logging.getLogger(__name__)

MOST_DETAILED = 6  # Settings that get figures and examples. Each adds seconds and megabytes.


class Exports:
    """Saves what the page shows into a folder as well."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.index = folder, folder / ".written"
        earlier = read_text(self.index).split() if self.index.is_file() else []
        for path in folder.glob("*"):  # An earlier report's would pass for this one's.
            if path.name in earlier:
                path.unlink()
        write_text(self.index, "")

    def _path(self, name: str) -> Path:
        with self.index.open("a", encoding="utf-8") as file:
            print(name, file=file)
        return self.folder / name

    def tables(self, prefix: str, tables: Iterable[Table]) -> list[Table]:
        filled = [table for table in tables if table.rows]
        for table in filled:
            table.save(self._path(f"{prefix}{table.name}.csv"))
            write_text(self._path(f"{prefix}{table.name}.tex"), latex(table))
        return filled

    def figures(self, prefix: str, drawn: Iterable[tuple[str, Figure]]) -> dict[str, dict[str, Any]]:
        pictures = {}
        with styled():
            for name, figure in drawn:
                figure.savefig(buffer := io.BytesIO(), format="png")
                with rc_context({"figure.constrained_layout.use": False}):
                    figure.set_layout_engine(None)  # It is laid out now, which takes half of the time.
                save_figure(figure, self._path(f"{prefix}{name}.pdf"))
                pictures[name] = {
                    "png": base64.b64encode(buffer.getvalue()).decode(),
                    "inches": figure.get_figwidth(),
                }
        return pictures


def write_report(paths: Sequence[Path]) -> Path:
    """Report on these runs and sweeps, into the first."""
    groups, exports = group_runs(_finished_runs(paths)), Exports(paths[0] / "report")
    ranked = sorted(groups, key=lambda group: -max(map(_merit, group.results)))
    page = {
        "title": paths[0].name,
        "runs": sum(len(group.runs) for group in groups),
        "notes": list(
            dict.fromkeys(
                note for group in groups for run in group.runs for note in run.read_config()["run"]["notes"]
            )
        ),
        "tables": exports.tables("", [*summary_tables(groups), comparison.paired_table(groups)]),
        "figures": exports.figures("", comparison.draw(groups)),
        "sections": [
            _section(group, number, group in ranked[:MOST_DETAILED], exports)
            for number, group in enumerate(groups, 1)
        ],
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("phonvis.report", "page"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(paths[0] / "report.html", templates.get_template("report.html").render(page))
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


def _merit(results: dict[str, float]) -> float:
    """What picks the seed whose examples are shown: never a test figure."""
    return results.get("val/recall_at_5", 0)


def _claim_to_be_shown(run: RunFolder, results: dict[str, float]) -> tuple[bool, bool, float]:
    """Of a setting's seeds, one that has been probed has the most to show."""
    return any(key.startswith("probe/") for key in results), bool(curves_of(run)), _merit(results)


def _section(group: Group, number: int, detailed: bool, exports: Exports) -> dict[str, Any]:
    run, results = max(
        zip(group.runs, group.results, strict=True), key=lambda pair: _claim_to_be_shown(*pair)
    )
    config, probes = run.read_config(), run.read_probes()
    prefix = "{}_{}_".format(number, re.sub(r"\W+", "_", config["model"]["name"]))
    probed = pooled(
        [
            (results, probes),
            *((r, one.read_probes()) for one, r in zip(group.runs, group.results, strict=True) if one != run),
        ]
    )
    section = {
        "label": group.label,
        "seed": config["seed"] if len(group.runs) > 1 else None,
        "epoch": results["best_epoch"],
        "settings": dict(
            flatten(
                {
                    key: config[key]
                    for key in ("model", "data", "trainer", "optimizer", "scheduler", "seed")
                    if config.get(key)
                }
            )
        ),
        "tables": exports.tables(prefix, result_tables(results)),
        "probes": exports.tables(prefix, [one.table() for one in probed]),
        "unprobed": not probes and "val/recall_at_1" in results,
    }
    if detailed:
        lexicon = examples.lexicon_table(run)
        section |= {
            "figures": exports.figures(prefix, figures.draw(run, results).items()),
            "retrieval": run.read_details("retrieval_examples"),
            "examples": [
                (one.details["view"], one.details["examples"]) for one in probed if one.details["examples"]
            ],
            "extra_tables": [
                table
                for one in probed
                for table in exports.tables(f"{prefix}{one.name}_", one.extra_tables())
            ],
            "over_training": exports.tables(prefix, [curves.table() for curves in curves_of(run)]),
            "utterances": examples.utterances(run),
            "lexicon": lexicon if lexicon.rows else None,
        }
    return section
