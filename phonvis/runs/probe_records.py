"""What a run folder says about its probes, so that a report can show them without their code."""

import re
from collections.abc import Mapping
from typing import Any

from phonvis.probes.base import aliased
from phonvis.probes.similarity import SYNTHETIC_ALIASES
from phonvis.runs.folder import RunFolder

OVER_TRAINING = "over_training_"  # Before a probe's name, in details/.

# Format 1 saved no descriptions, and could only head its own three probes.
FORMAT_1_TITLES = {
    "boundaries": "Word boundaries",
    "similarity": "Word similarity",
    "substrings": "Shared substrings",
}
FORMAT_1_VIEWS = {"boundaries": "shaded_phones", "similarity": "nearest_words"}


def migrate_details(name: str, details: Mapping[str, Any]) -> dict[str, Any]:
    """details/probe_NAME.json, in the present format."""
    if "title" in details:
        return dict(details)
    # Ratings that came from no file were those of the scenes.
    synthetic = name == "similarity" and not details["ratings"]
    ngrams = filter(None, (re.match(r"ngram_(\d+)", key) for key in details["keys"]))
    return {
        **details,
        "title": FORMAT_1_TITLES.get(name, name),
        "headings": {found[0]: f"{found[1]}-gram" for found in ngrams},
        "aliases": SYNTHETIC_ALIASES if synthetic else {},
        "view": FORMAT_1_VIEWS.get(name),
        "tables": [_format_1_neighbours(details["examples"] or [])] if name == "substrings" else [],
    }


def _format_1_neighbours(examples: list[dict[str, Any]]) -> dict[str, Any]:
    rows = [
        [f"layer {layer}" if layer else "caption", text]
        for example in examples
        for layer, text in enumerate([example["caption"], *example["neighbours"]])
    ]
    return {"title": "Nearest neighbours", "header": ["", "text"], "rows": rows, "notes": []}


def training_description(folder: RunFolder, name: str) -> dict[str, Any]:
    """The title, headings and aliases for a probe's columns in metrics.csv."""
    config = folder.read_config()
    saved = (folder.read_details("training_probes") or {}).get(name, {})
    # Format 1 logged the scenes' ratings under their keys in results.json.
    synthetic = name == "similarity" and config["data"]["name"] == "scenes" and not config.get("similarity")
    return {
        "title": FORMAT_1_TITLES.get(name, name),
        "headings": {},
        **saved,
        "aliases": SYNTHETIC_ALIASES if synthetic else {},
    }


def aliased_results(folder: RunFolder, results: Mapping[str, float]) -> dict[str, float]:
    """The folder's `results`, under the names that they have everywhere but in results.json."""
    aliases = {
        name: migrate_details(name, details)["aliases"]
        for file, details in folder.read_probes().items()
        for name in [file.removeprefix("probe_")]
    }
    renamed = {}
    for key, value in results.items():
        section, _, rest = key.partition("/")
        own = aliases.get(rest.partition("/")[0], {}) if section == "probe" else {}
        renamed[aliased(key, own)] = value
    return renamed


def read_over_training(folder: RunFolder) -> dict[str, Any]:
    """By probe: what `phonvis.tasks.probe_steps` has saved."""
    files = sorted(folder.path.glob(f"details/{OVER_TRAINING}*.json"))
    return {file.stem.removeprefix(OVER_TRAINING): folder.read_details(file.stem) for file in files}
