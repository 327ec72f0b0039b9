"""A sentence for each comparison, which claims no more than its interval shows."""

from collections.abc import Sequence

from phonvis.report.cells import rate
from phonvis.report.comparison import FEWEST_RESAMPLED, Comparison, Difference, mean
from phonvis.report.probe_tables import LAYER, Probed
from phonvis.report.scores import NAMES, merit
from phonvis.runs.sweep import Group

UNTESTED = "No conclusion is drawn here: the runs keep no row-by-row results to test these figures with."


def of_settings(groups: Sequence[Group], key: str, compared: Sequence[Comparison]) -> list[str]:
    sentences = [_of_difference(one, other) for one in compared for other in one.others]
    scored = [group.label for group in groups if group.spread(key)]
    paired = {group.label for one in compared for group in one.groups}
    if len(scored) > 1 and (alone := [label for label in scored if label not in paired]):
        sentences.append(
            f"No conclusion on {NAMES[key]} is drawn for {'; '.join(alone)}: "
            "that takes two settings with row-by-row results for the same rows."
        )
    return sentences


def _of_difference(one: Comparison, other: Difference) -> str:
    key, name = one.key, NAMES[one.key]
    best, its = (f"{group.label} ({rate(mean(group, key))})" for group in (one.best, other.group))
    if one.resampled < FEWEST_RESAMPLED:
        return f"There are too few rows to tell {its} from {best} on {name}."
    if other.low <= 0 <= other.high:
        return (
            f"No difference in {name} is shown between {its} and {best}: "
            f"the 95% interval of the gap, {rate(other.low)} to {rate(other.high)}, includes zero."
        )
    ahead = merit(key, other.low) > 0
    near, far = sorted((abs(other.low), abs(other.high)))
    sentence = (
        f"On {name}, {its if ahead else best} is ahead of {best if ahead else its} "
        f"by {rate(abs(other.value))} (95% interval {rate(near)} to {rate(far)})"
    )
    first, second = ([results[key] for results in group.results] for group in (one.best, other.group))
    if max(min(first), min(second)) <= min(max(first), max(second)):
        return f"{sentence}, but their seeds overlap, so training again may reverse that."
    return f"{sentence}."


def of_probe(probed: Probed) -> list[str]:
    """For each main measure, the strongest layer against its untrained self and the strongest baseline."""
    systems, measures = probed.layout()
    known = [measure for measure in measures if measure.startswith("human_known/")]
    form = [measure for measure in measures if measure.startswith("edit_distance/")]
    sentences = []
    for measure in [*known, *form] or measures[:1]:
        values = {s: estimate[0] for s in systems if (estimate := probed.estimate(s, measure))}
        layers = [system for system in values if system.startswith("layer_") and LAYER.fullmatch(system)]
        baselines = [system for system in values if not LAYER.fullmatch(system)]
        if not layers:
            continue
        # Cosines fall as edit distance rises, so there the lowest figure is the strongest.
        strongest, word = (min, "lowest") if measure in form else (max, "highest")
        top, *baseline = (strongest(some, key=values.__getitem__) for some in (layers, baselines) if some)
        rivals = [f"untrained/{top}", *baseline]
        clauses = [
            f"{relation} {probed.label(rival)} ({rate(values[rival])})"
            for rival in rivals
            if (relation := _relation(probed, measure, top, rival))
        ]
        if clauses:
            which = f", the {word} trained layer," if len(layers) > 1 else ""
            subject = f"On {probed.label(measure) or 'this probe'}, {probed.label(top)} ({rate(values[top])})"
            sentences.append(f"{subject}{which} {', and '.join(clauses)}.")
    return sentences


def _relation(probed: Probed, measure: str, system: str, rival: str) -> str | None:
    """One is above another only if their 95% intervals are apart, in every run."""
    lows, highs = ([probed.values(s, measure + end) for s in (system, rival)] for end in ("_low", "_high"))
    if not all([*lows, *highs]):
        return None
    if all(low > high for low, high in zip(lows[0], highs[1], strict=True)):
        return "is above"
    if all(high < low for high, low in zip(highs[0], lows[1], strict=True)):
        return "is below"
    return "is not shown to differ from"
