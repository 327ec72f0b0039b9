"""Tables of several settings, each as mean ± sd over its seeds."""

from collections.abc import Mapping, Sequence

from phonvis.metrics import CUTOFFS
from phonvis.report.tables import (
    CONCEPTS_NOTE,
    DIRECTIONS,
    DISCOVERY,
    Table,
    is_near_chance,
    plain_keys,
    rate,
)
from phonvis.runs.sweep import Group

HEADLINES = {
    "val/recall_at_5": "val R@5",
    "test/recall_at_10": "test R@10",
    "all/discovery/f1": "discovery F",
    "all/segmentation/token_f1": "token F",
    "test/discovery/f1": "test discovery F",
    "test/segmentation/token_f1": "test token F",
    "test/from_concepts/recall_at_10": "R@10 from concepts",
    "test/from_pixels/recall_at_10": "R@10 from pixels",
}


def summary_tables(groups: Sequence[Group]) -> list[Table]:
    baselines = {"all_null/f1": "F, all NULL", "random/f1": "F, random"}
    kinds = {f"{kind}_f1": f"{kind} F" for kind in ("boundary", "token", "type")}
    tables = [
        _aligner_table("discovery", groups, DISCOVERY | baselines),
        _aligner_table("segmentation", groups, kinds),
        _table("Phone error rate", groups, {f"{split}/phone_error_rate": split for split in ("val", "test")}),
    ]
    for direction, name in DIRECTIONS.items():
        columns = {"val/recall_at_5": "val R@5"} if not direction else {}
        columns |= {f"test/{direction}recall_at_{k}": f"test R@{k}" for k in CUTOFFS}
        columns |= {
            f"test/{direction}gallery_size": "test gallery",
            f"test/{direction}chance_at_10": "chance at 10",
        }
        tables.append(table := _table(f"Retrieval {name}", groups, columns))
        if direction == "from_concepts/":
            table.notes.append(CONCEPTS_NOTE)
    plain = [group for group in groups if plain_keys(group.results[0])]
    keys = {key: key for group in plain for key in plain_keys(group.results[0])}
    tables = [table for table in [_table("Figures", plain, keys), *tables] if table.rows]
    for table in tables[-1:]:
        if weak := [group.label for group in groups if any(map(is_near_chance, group.results))]:
            table.notes.append(f"Retrieval is near chance in a run of: {'; '.join(weak)}.")
        if all(len(group.runs) == 1 for group in groups):
            table.notes.append("One run each, so there is no sd. Add seed=1,2,3 for one.")
    return tables


def shared_rows(kind: str, groups: Sequence[Group]) -> str | None:
    """The rows to compare aligners on: `all` or else `test`, if each setting has as many of them."""
    scored = [group for group in groups if group.spread(f"all/{kind}/utterances")]
    for rows in ("all", "test"):
        counts = {results.get(f"{rows}/{kind}/utterances") for group in scored for results in group.results}
        if len(counts) <= 1 and None not in counts:
            return rows
    return None


def _aligner_table(kind: str, groups: Sequence[Group], measures: Mapping[str, str]) -> Table:
    rows = shared_rows(kind, groups)
    if rows is None:
        measures = {"utterances": "rows scored", **measures}
    columns = {f"{rows or 'all'}/{kind}/{key}": name for key, name in measures.items()}
    table = _table(kind.capitalize(), groups, columns)
    if rows == "test":
        table.notes.append("These are the test rows' figures, since the settings' other rows differ.")
    elif rows is None:
        table.notes.append(
            "The settings are scored on different rows. To compare them, give the corpus test rows."
        )
    return table


def _table(title: str, groups: Sequence[Group], columns: Mapping[str, str]) -> Table:
    keys = [key for key in columns if any(group.spread(key) for group in groups)]
    groups = [group for group in groups if any(map(group.spread, keys))]
    settings = [
        name
        for group in groups[:1]
        for name in group.settings
        if any(g.settings[name] is not None for g in groups)
    ]
    rows = [
        [
            *("" if group.settings[name] is None else str(group.settings[name]) for name in settings),
            str(len(group.runs)),
            *(_cell(key, group.spread(key)) for key in keys),
        ]
        for group in groups
    ]
    table = Table(
        f"{title}: mean ± sd over seeds", [*settings, "runs", *(columns[key] for key in keys)], rows
    )
    fitted = {group.label: group.runs[0].read_config()["data"]["fit_on"] for group in groups}
    if len(set(fitted.values())) > 1:
        table.notes.append("Fitted on: " + "; ".join(f"{label}, {on}" for label, on in fitted.items()) + ".")
    return table


def _cell(key: str, spread: tuple[float, float | None] | None) -> str:
    if spread is None:
        return ""
    if key.endswith(("gallery_size", "utterances")):
        return f"{spread[0]:,.0f}"
    mean, sd = spread
    if sd is None or any(word in key for word in ("chance", "all_null", "random")):  # No seed moves these.
        return rate(mean)
    return f"{rate(mean)} ± {rate(sd)}"
