"""The parts of the page: a summary of all settings, and a section for each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from phonvis.lexicon.draft_reading import read_draft
from phonvis.metrics import ranks_images
from phonvis.nested import flatten
from phonvis.report import aligner_figures, conclusions, explanations, run_exhibits, setting_figures
from phonvis.report.comparison import Comparison, comparisons, paired_table
from phonvis.report.dictionary_data import dictionary_data
from phonvis.report.exhibits import Exhibit, Exports
from phonvis.report.probe_curves import curves_of
from phonvis.report.probe_tables import pooled
from phonvis.report.scores import NAMES, merit, rows_differ
from phonvis.report.summary import summaries
from phonvis.report.tables import result_tables
from phonvis.runs.folder import RunFolder
from phonvis.runs.sweep import Group

EXAMPLES_OF_AN_ENTRY = 3
ENTRIES_ON_PAPER = 40  # A tabular cannot be longer than a page.
IMAGE_SETTINGS = ("data.images", "data.features", "data.backbone", "data.image_size", "model.from_pixels")


def summary_exhibits(groups: Sequence[Group]) -> Iterator[Exhibit]:
    """A run alone needs no table but its own."""
    compared: list[Comparison] = []
    for table, keys in summaries(groups) if len(groups) > 1 or len(groups[0].runs) > 1 else ():
        figures, sentences = {}, []
        for key in keys:
            scored = [group for group in groups if group.spread(key)]
            if sum(len(group.runs) for group in scored) > 1 and not rows_differ(scored, key):
                figures[key.replace("/", "_")] = setting_figures.by_setting(scored, key)
            if not key.startswith("val/"):
                compared += (found := comparisons(groups, key))
                sentences += conclusions.of_settings(groups, key, found)
        if len(table.rows) > 1 and not sentences:
            sentences = [conclusions.UNTESTED]
        yield Exhibit(table, figures, explanations.of_scores(table.title), sentences)
    if compared:
        yield Exhibit(paired_table(compared), about=["The tests behind the conclusions above."])


def curve_exhibits(groups: Sequence[Group]) -> Iterator[Exhibit]:
    for table, figure in setting_figures.learning_curves(groups):
        yield Exhibit(table, {table.name: figure})


def validation_merit(results: Mapping[str, float]) -> float:
    """What picks the settings and the seeds whose examples are shown: never a test figure."""
    return next((merit(key, results[key]) for key in NAMES if key.startswith("val/") and key in results), 0)


def shown_run(group: Group) -> RunFolder:
    """Of a setting's seeds, one that has been probed has the most to show."""

    def claim(run: RunFolder) -> tuple[bool, bool, float]:
        results = group.results[group.runs.index(run)]
        return any(k.startswith("probe/") for k in results), bool(curves_of(run)), validation_merit(results)

    return max(group.runs, key=claim)


def setting_section(group: Group, detailed: bool, exports: Exports) -> dict[str, Any]:
    def show(exhibits: Iterable[Exhibit]) -> list[dict[str, Any]]:
        return [exports.show(exhibit, group.label) for exhibit in exhibits if exhibit.table.rows]

    run = shown_run(group)
    config, results = run.read_config(), run.read_results()
    runs = [run, *(other for other in group.runs if other != run)]
    probed = pooled([(one.read_results(), one.read_probes()) for one in runs])
    section: dict[str, Any] = {
        "label": group.label,
        "detailed": detailed,
        "seed": config["seed"] if len(group.runs) > 1 else None,
        "epoch": results["best_epoch"],
        "notes": notes_of(group),
        "settings": _settings(config, results, len(group.runs) > 1),
        "scores": show(Exhibit(t, about=explanations.of_scores(t.title)) for t in result_tables(results)),
        "probes": [
            {
                "exhibits": show(run_exhibits.of_probe(one, detailed)),
                "shaded": detailed and one.details["view"] == "shaded_phones" and one.details["examples"],
            }
            for one in probed
        ],
        "unprobed": not probed and "val/recall_at_1" in results,
    }
    if not detailed:
        return section
    section["scores"] += show([*run_exhibits.of_recogniser(run), *run_exhibits.of_aligner(run)])
    section |= {
        "training": show(run_exhibits.of_training(run)),
        "retrieval": run.read_details("retrieval_examples"),
    }
    if examples := aligner_figures.soft_alignments(run):
        files = {
            "CSV": exports.csv(run_exhibits.soft_alignment_table(examples), group.label, "heat_maps"),
            "LaTeX": exports.tex(run_exhibits.shortest_alignment_table(examples), group.label, "heat_maps"),
            "PDF": exports.pdf(aligner_figures.heat_maps(examples), group.label, "heat_maps"),
        }
        section["heat_maps"] = {"rows": examples, "files": files}
    if (run.path / "lexicon.tsv").is_file() and (draft := read_draft(run.path)).entries:
        surest = run_exhibits.entry_table(
            "The surest entries of the lexicon", draft.entries[:ENTRIES_ON_PAPER]
        )
        files = {
            "CSV": exports.csv(run_exhibits.entry_table("Lexicon", draft.entries), group.label, "lexicon"),
            "LaTeX": exports.tex(surest, group.label, "lexicon"),
        }
        section["lexicon"] = {"data": dictionary_data(draft, examples=EXAMPLES_OF_AN_ENTRY), "files": files}
    return section


def notes_of(group: Group) -> list[str]:
    return list(dict.fromkeys(note for run in group.runs for note in run.read_config()["run"]["notes"]))


def _settings(config: Mapping[str, Any], results: Mapping[str, float], seeds: bool) -> dict[str, Any]:
    """Without the defaults that had no part in the run. config.yaml has them all."""
    unused: list[str] = []
    if not ranks_images(results) and config["data"].get("concepts") != "imagenet":
        unused += IMAGE_SETTINGS
    if not (seeds or config["optimizer"]):
        unused.append("seed")
    parts = ("model", "data", "trainer", "optimizer", "scheduler", "seed")
    settings = flatten({key: config[key] for key in parts if config.get(key) not in (None, {})})
    typed = config["run"]["typed"]
    return {
        key: value for key, value in settings if value is not None and (key in typed or key not in unused)
    }
