"""SMT's fit beside sil-thot's IBM Model 1, in CPU time."""

import time
from collections.abc import Iterator
from typing import Any

from thot.alignment import Ibm1AlignmentModel

from benchmarks.setting import Setting
from benchmarks.timing import Result, against_fastest, in_turns
from phonvis import models
from phonvis.data.batching import Rows


def smt(setting: Setting) -> Iterator[Result]:
    """Both start from lists of symbols, and end with a fitted table."""
    settings, data = setting.config("smt")["model"], setting.build("smt")[1]
    inputs, iterations = data.fitted_rows().inputs, []

    def ours(_: int) -> None:
        model: Any = models.build(settings, data.schema, seed=1)
        model.initialise(rows := Rows(inputs, data.schema))
        iterations.clear()
        while not model.converged:
            iterations.append(model.iterate(rows))

    def theirs(_: int) -> None:
        model = Ibm1AlignmentModel()
        for row in inputs:
            model.add_sentence_pair(list(row.concepts or ()), list(row.phones))
        model.start_training()
        for _ in iterations:
            model.train()
        model.end_training()

    seconds = in_turns({"ours": ours, "sil-thot IBM 1": theirs}, 3, clock=time.process_time)
    yield against_fastest(
        f"SMT's fit, {len(inputs):,} rows", seconds, "≥ 2", f"CPU time, {len(iterations)} iterations"
    )
