"""Each utterance with its reference and what every aligner made of it, from the runs' alignments.tsv."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from phonvis.data import known_checksums as checksums
from phonvis.data.delimited import Layout, read_rows
from phonvis.data.segments import join, parse, run_ends
from phonvis.data.speech.recognition import carried_times
from phonvis.data.text.typed import plain
from phonvis.data.utterance import NULL
from phonvis.runs.folder import RunFolder

MOST_UTTERANCES = 10_000
ALIGNMENTS = Layout({}, [["predicted"]])
# Two corpora may have the same ids. The first of these that a row has tells them apart.
TELLING = ("translation", "text", "phones")
ERRORS = {
    "missed": "a concept's phones left NULL",
    "spurious": "NULL phones given a concept",
    "confused": "the wrong concept",
    "joined": "a word boundary missed",
    "split": "a word split",
    "none": "no error",
}
Cells = Mapping[str, str]


def utterances(runs: Mapping[str, RunFolder]) -> dict[str, Any] | None:
    """`runs` has one for each setting, by its label.

    An utterance has a `block` for each string of phones: the corpus's own with its `gold` and its words'
    `ends`, and any other that an aligner read in its place. Each block has what was `found` in it.
    """
    aligners = {label: run for label, run in runs.items() if (run.path / "alignments.tsv").is_file()}
    shown: dict[tuple[str, str], dict[str, Any]] = {}
    complete = True
    for number, run in enumerate(aligners.values()):
        rows = [row.cells for row in read_rows(run.path / "alignments.tsv", ALIGNMENTS)]
        has_gold = "all/discovery/f1" in run.read_results()
        step = math.ceil(len(rows) / MOST_UTTERANCES)
        for place, cells in enumerate(rows):
            key = cells.get("id", ""), next(filter(None, map(cells.get, TELLING)), "")
            if key not in shown and (place % step or len(shown) == MOST_UTTERANCES):
                complete = False
            elif _is_the_models(cells):
                _add(shown.setdefault(key, {"concepts": [], "blocks": []}), number, cells, has_gold)
    if not shown:
        return None
    blocks = [block for one in shown.values() for block in one["blocks"]]
    return {
        "aligners": list(aligners),
        "errors": ERRORS,
        "rows": list(shown.values()),
        "complete": complete,
        "has_gold": any("gold" in block for block in blocks),
        "has_heard": any("heard" in block for block in blocks),
        "has_words": any("ends" in block for block in blocks),
    }


def _is_the_models(cells: Cells) -> bool:
    """Not a row that was left out of the run, nor one that the user has changed since."""
    segmented, checksum = cells.get("segmented", ""), cells.get(checksums.ALIGNMENTS_COLUMN)
    phones = sum(map(len, parse(segmented)))
    unchanged = not checksum or checksum == checksums.checksum(segmented)
    return unchanged and 0 < phones == len(cells["predicted"].split())


def _add(utterance: dict[str, Any], aligner: int, cells: Cells, has_gold: bool) -> None:
    utterance |= {name: utterance.get(name) or cells.get(name, "") for name in ("id", "text", "translation")}
    phones, ends = join(parse(cells["segmented"]))
    labels = cells["predicted"].split()
    transcript, true_ends = join(parse(plain(cells.get("phones", ""))))
    gold = cells.get("gold", "").replace("|", " ").split() if has_gold else []
    gold = gold if len(gold) == len(transcript) else []
    true_ends = true_ends if len(true_ends) > 1 else ()  # With no mark, its words may just be unknown.
    concepts = (cells.get("concepts_used") or cells.get("concepts", "")).split()
    utterance["concepts"] = list(dict.fromkeys([*utterance["concepts"], *concepts]))
    if transcript:
        reference = _block(utterance, transcript)
        reference |= {"gold": _runs(gold)} if gold else {}
        reference |= {"ends": true_ends} if true_ends else {}
    found = {"by": aligner, "runs": _runs(labels), "errors": []}
    if gold or true_ends:
        times = range(len(phones) + 1) if phones == transcript else carried_times(phones, transcript)
        due = [gold[max(0, time - 1)] for time in times[1:]] if gold else []
        found["errors"] = _errors(labels, due, {times[end] for end in ends} - {0}, set(true_ends))
    if list(ends) != run_ends(labels) or not concepts:
        found["ends"] = ends
    _block(utterance, phones)["found"].append(found)
    if phones != transcript:
        _block(utterance, phones)["heard"] = True


def _block(utterance: dict[str, Any], phones: Sequence[str]) -> dict[str, Any]:
    spaced = " ".join(phones)
    if not any(block["phones"] == spaced for block in utterance["blocks"]):
        utterance["blocks"].append({"phones": spaced, "found": []})
    return next(block for block in utterance["blocks"] if block["phones"] == spaced)


def _runs(labels: Sequence[str]) -> list[tuple[int, str]]:
    """The end of each run of one label, and that label. NULL is empty."""
    return [(end, "" if labels[end - 1] == NULL else labels[end - 1]) for end in run_ends(labels)]


def _errors(labels: Sequence[str], gold: Sequence[str], ends: set[int], true_ends: set[int]) -> list[str]:
    errors = {
        "missed" if found == NULL else "spurious" if due == NULL else "confused"
        for found, due in zip(labels, gold, strict=False)
        if found != due
    }
    if true_ends - ends:
        errors.add("joined")
    if true_ends and ends - true_ends:
        errors.add("split")
    return sorted(errors) or ["none"]
