"""Tables of several settings, each as the mean of its runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from phonvis.metrics import CUTOFFS
from phonvis.report.cells import BLANK, Cell, rate, tabulate
from phonvis.report.scores import rows_differ, shared_split
from phonvis.report.tables import (
    DIRECTIONS,
    DISCOVERY,
    PHONE_ERRORS_NOTE,
    concepts_note,
    is_near_chance,
    plain_keys,
)
from phonvis.runs.sweep import Group
from phonvis.table import Table

OTHER_ROWS = "The settings are scored on different rows, so these figures do not all compare."
OTHER_GALLERIES = "The settings have different test rows or galleries, so these figures do not all compare."


class Summary(NamedTuple):
    table: Table
    scores: list[str]  # The keys of its figures that settings are compared on.


def summary_tables(groups: Sequence[Group]) -> list[Table]:
    """For the end of a sweep."""
    tables = [summary.table for summary in summaries(groups)]
    if tables and not has_seeds(groups):
        tables[-1].notes.append("One run each, so there is no sd. Add seed=1,2,3 for one.")
    return tables


def summaries(groups: Sequence[Group]) -> list[Summary]:
    plain = [group for group in groups if plain_keys(group.results[0])]
    baselines = {"all_null/f1": "F, all NULL", "random/f1": "F, random"}
    kinds = {f"{kind}_f1": f"{kind} F" for kind in ("boundary", "token", "type")}
    found = [
        Summary(
            _table("Figures", plain, {k: k for group in plain for k in plain_keys(group.results[0])}), []
        ),
        _of_aligners(groups, "discovery", "f1", DISCOVERY | baselines),
        _of_aligners(groups, "segmentation", "token_f1", kinds),
        _of_recognisers(groups),
        *(_of_retrieval(groups, direction) for direction in DIRECTIONS),
    ]
    found = [summary for summary in found if summary.table.rows]
    if weak := [group.label for group in groups if any(map(is_near_chance, group.results))]:
        retrieval = next(summary.table for summary in found if summary.table.title.startswith("Retrieval"))
        retrieval.notes.append(f"Retrieval is near chance in a run of: {'; '.join(weak)}.")
    return found


def has_seeds(groups: Sequence[Group]) -> bool:
    return any(len(group.runs) > 1 for group in groups)


def _of_aligners(groups: Sequence[Group], kind: str, score: str, measures: Mapping[str, str]) -> Summary:
    split = shared_split(groups, f"{kind}/{score}")
    if split is None:
        measures = {"utterances": "rows scored", **measures}
    at = f"{split or 'all'}/{kind}/"
    table = _table(kind.capitalize(), groups, {at + key: name for key, name in measures.items()})
    if split == "test":
        table.notes.append("These are the test rows' figures, since the settings' other rows differ.")
    elif split is None:
        table.notes.append(f"{OTHER_ROWS} To compare them, give them the same test rows.")
    return Summary(table, [at + score])


def _of_recognisers(groups: Sequence[Group]) -> Summary:
    columns = {f"{split}/phone_error_rate": split for split in ("val", "test")}
    table = _table("Phone error rate", groups, columns | {"test/transcribed_utterances": "test utterances"})
    table.notes.append(PHONE_ERRORS_NOTE)
    if rows_differ(groups, "test/phone_error_rate"):
        table.notes.append(OTHER_ROWS)
    return Summary(table, ["test/phone_error_rate"])


def _of_retrieval(groups: Sequence[Group], direction: str) -> Summary:
    columns = {} if direction else {"val/recall_at_5": "val R@5"}
    columns |= {f"test/{direction}recall_at_{k}": f"test R@{k}" for k in CUTOFFS}
    columns |= {
        f"test/{direction}gallery_size": "test gallery",
        f"test/{direction}chance_at_10": "chance at 10",
    }
    table = _table(f"Retrieval {DIRECTIONS[direction]}", groups, columns)
    if direction == "from_concepts/":
        table.notes.append(concepts_note({k: v for group in groups for k, v in group.results[0].items()}))
    forwards = direction.replace("image_to_caption/", "")  # Both ways have the same rows.
    if table.rows and rows_differ(groups, f"test/{forwards}recall_at_1"):
        table.notes.append(OTHER_GALLERIES)
    scores = [key for key in columns if key in ("val/recall_at_5", f"test/{forwards}recall_at_10")]
    return Summary(table, scores)


def _table(title: str, groups: Sequence[Group], columns: Mapping[str, str]) -> Table:
    columns = {key: name for key, name in columns.items() if any(group.spread(key) for group in groups)}
    groups = [group for group in groups if any(map(group.spread, columns))]
    settings = list(dict.fromkeys(k for g in groups for k, value in g.settings.items() if value is not None))
    if len(groups) > 1:  # A key may only tell these from the settings of another table.
        settings = [k for k in settings if k == "model" or len({str(g.settings[k]) for g in groups}) > 1]
    seeds = has_seeds(groups)
    rows: list[list[Cell | str | int]] = [
        [
            *("" if group.settings[name] is None else str(group.settings[name]) for name in settings),
            *([len(group.runs)] if seeds else []),
            *(_cell(key, name, group.spread(key)) for key, name in columns.items()),
        ]
        for group in groups
    ]
    header = [*settings, *(["runs"] if seeds else []), *columns.values()]
    table = tabulate(f"{title}: mean ± sd over seeds" if seeds else title, header, rows, labels=len(settings))
    fitted = {group.label: group.runs[0].read_config()["data"]["fit_on"] for group in groups}
    if len(set(fitted.values())) > 1:
        table.notes.append("Fitted on: " + "; ".join(f"{label}, {on}" for label, on in fitted.items()) + ".")
    return table


def _cell(key: str, name: str, spread: tuple[float, float | None] | None) -> Cell:
    if spread is None:
        return BLANK
    mean, sd = spread
    if key.endswith(("gallery_size", "utterances")):
        return Cell(f"{mean:,.0f}", {name: round(mean)})
    if sd is None or any(word in key for word in ("chance", "all_null", "random")):  # No seed moves these.
        return Cell(rate(mean), {name: mean})
    return Cell(f"{rate(mean)} ± {rate(sd)}", {name: mean, f"{name} sd": sd})
