"""Glossing words whose boundaries are given, beside eflomal."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchmarks.glossing import eflomal_links
from benchmarks.setting import Setting
from benchmarks.timing import Result, in_turns
from phonvis import models
from phonvis.data.batching import Rows
from phonvis.data.segments import cut


def glossing(setting: Setting) -> Iterator[Result]:
    """Both sides start from lists of words. eflomal has its defaults, and aligns in both directions."""
    setting = replace(setting, keys={**setting.keys, "data.boundaries": "given", "data.fit_on": "all"})
    config, data = setting.config("segmental"), setting.build("segmental")[1]
    inputs = [row for row in data.fitted_rows().inputs if row.word_ends and row.concepts]
    words = [" ".join(map("".join, cut(row.phones, row.word_ends))) for row in inputs]
    translations = [" ".join(row.translation or row.concepts) for row in inputs]
    latest: list[Any] = []

    def whole_model(_: int) -> None:
        model, rows = models.build(config["model"], data.schema, seed=1), Rows(inputs, data.schema)
        for _ in range(config["trainer"]["max_epochs"]):
            model.iterate(rows)
            if model.converged:
                break
        model.fit_glosser(rows)
        latest[:] = [model]

    rivals = {
        "whole": whole_model,
        "glosser": lambda _: latest[0].fit_glosser(Rows(inputs, data.schema)),
        "eflomal": lambda _: eflomal_links(words, translations),
    }
    whole_model(0)  # It loads the kernels, and the dictionary of lemmas.
    seconds = in_turns(rivals, 3, warm_up=False)
    yield Result(
        f"The glosser's fit, {len(inputs):,} rows", "eflomal", seconds["glosser"], seconds["eflomal"], "≥ 2"
    )
    note = "with the phrases, and the model that cuts new rows"
    yield Result("All of segmental's fit on them", "eflomal", seconds["whole"], seconds["eflomal"], "", note)
