"""The scores that settings are compared on, and which settings were scored on the same rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from phonvis.runs.folder import RunFolder
from phonvis.runs.sweep import Group

NAMES = {
    "val/recall_at_5": "val R@5",
    "test/recall_at_10": "test R@10",
    "all/discovery/f1": "discovery F",
    "val/discovery/f1": "val discovery F",
    "test/discovery/f1": "test discovery F",
    "all/segmentation/token_f1": "token F",
    "val/segmentation/token_f1": "val token F",
    "test/segmentation/token_f1": "test token F",
    "val/from_concepts/recall_at_10": "val R@10 from concepts",
    "test/from_concepts/recall_at_10": "R@10 from concepts",
    "test/from_pixels/recall_at_10": "R@10 from pixels",
    "val/phone_error_rate": "val phone error rate",
    "test/phone_error_rate": "test phone error rate",
}


def merit(key: str, value: float) -> float:
    """The higher, the better."""
    return -value if key.endswith("phone_error_rate") else value


def by_row(run: RunFolder, results: Mapping[str, float], key: str) -> dict[str, Any] | None:
    """What each row adds to a score, if the run kept that. Its `rows` is a digest of their content."""
    split, *middle, measure = key.split("/")
    if measure == "phone_error_rate":
        return run.read_details(f"{split}_phone_errors")
    if measure.startswith("recall_at"):
        return run.read_details("_".join([split, *middle, "retrieval"]))
    (kind,) = middle
    are_all = results.get(f"{split}/{kind}/utterances") == results.get(f"all/{kind}/utterances")
    return run.read_details(kind if are_all else f"{split}_{kind}")


def rows_of(group: Group, key: str) -> set[str | None]:
    """The digests of the rows that a setting's runs have this score on. None is for a run that kept none."""
    digests: set[str | None] = set()
    for run, results in zip(group.scored, group.results, strict=True):
        rows = by_row(run, results, key)
        gallery = results.get(f"{key.rpartition('/')[0]}/gallery_size")  # A smaller one is easier.
        digests.add(f"{rows['rows']} {gallery}" if rows else None)
    return digests


def rows_differ(groups: Sequence[Group], key: str) -> bool:
    """Whether it is known that those which have this score do not all have it on the same rows."""
    scored = [group for group in groups if group.spread(key)]
    count = f"{key.rpartition('/')[0]}/utterances"
    counts = {results.get(count) for group in scored for results in group.results}
    digests = {rows for group in scored for rows in rows_of(group, key)} - {None}
    return len(counts) > 1 or len(digests) > 1


def shared_split(groups: Sequence[Group], measure: str) -> str | None:
    """The rows to compare aligners on: `all` or else `test`, if each setting has the same ones."""
    scored = [group for group in groups if group.spread(f"all/{measure}")]
    for split in ("all", "test"):
        key = f"{split}/{measure}"
        if all(group.spread(key) for group in scored) and not rows_differ(scored, key):
            return split
    return None
