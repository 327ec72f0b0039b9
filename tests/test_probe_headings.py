"""What probes' figures are called: a user's own titles and tables, and ratings that no person gave."""

import json
import re
from pathlib import Path

from corpora import SCENES, read_table, results, toy_settings
from matplotlib.text import Text
from running import logged, wandb_records

import phonvis
from phonvis.probes.base import Findings, Probe
from phonvis.probes.callback import ProbeCallback
from phonvis.report import figures
from phonvis.runs.folder import RunFolder
from phonvis.table import Table


def drawn_words(run):
    """By figure."""
    drawn = figures.draw(RunFolder(Path(run)), results(run))
    return {name: " ".join(text.get_text() for text in one.findobj(Text)) for name, one in drawn.items()}


class Own(Probe):
    title = "Vowel <height>"
    headings = {"r2": "R²", "guess": "always mid"}  # noqa: RUF012

    def measure(self, encoder, material):
        return Findings({"layer_1/r2": 0.5}, tables=[Table("By vowel", ["vowel", "count"], [["<i>", 3]])])

    def baselines(self, material):
        return {"guess/r2": 0.25}


def test_a_users_probe_brings_its_title_headings_and_tables(cli):
    callback = ProbeCallback(probes={"own": Own()}, similarity=None, captions=40)
    settings = toy_settings(model__hidden=8, trainer__max_epochs=1, callbacks__probes=None)
    phonvis.train("run", "word_sum", "table", settings, [callback])
    probes = ["probes=[]", f"+probes.own._target_={__name__}.Own"]
    shown = cli("probe", "checkpoint=run", *probes).out
    cli("report", "run")
    page, words = Path("run/report.html").read_text(), drawn_words("run")
    for text in ("Vowel <height>", "R²", "always mid", "By vowel", "<i>"):
        assert text in shown and text.replace("<", "&lt;").replace(">", "&gt;") in page
    for name in ("own_by_layer", "own_by_epoch"):
        assert "Vowel <height>" in words[name] and "R²" in words[name]
    for path in ("run/tables/own/by_vowel.csv", "run/report/word_sum_own_by_vowel.csv"):
        assert read_table(path) == [{"vowel": "<i>", "count": "3"}]


def as_format_1(run):
    """Undo what format 1 lacked."""
    (run / "details/training_probes.json").unlink()
    (run / "metrics.csv").write_text((run / "metrics.csv").read_text().replace("synthetic", "human"))
    for path in run.glob("details/probe_*.json"):
        details = json.loads(path.read_text())
        path.write_text(
            json.dumps({key: details[key] for key in ("keys", "notes", "examples", "ratings", "basis")})
        )


def test_synthetic_ratings_are_human_only_in_the_keys_of_results_json(cli):
    small = ["model=word_sum", "model.hidden=8", "trainer.max_epochs=1", "probes=[similarity]"]
    cli("train", "-m", *SCENES, *small, "output_dir=s")
    shown = cli("probe", "checkpoint=s", "probes=[similarity]", "wandb=true").out
    run = Path("s/0")
    assert "probe/similarity/layer_1/human/rho" in results(run)
    assert {f"{at}probe/similarity/layer_1/synthetic/rho" for at in ("", "best/")} <= logged(run)
    assert not any("human" in str(record) for record in wandb_records(run))
    files = ["summary.csv", "tables/0_similarity.csv", "0/metrics.csv", "0/tables/similarity.csv"]
    texts = [shown, *(Path("s", file).read_text() for file in files), *drawn_words(run).values()]

    as_format_1(run)
    cli("report", "s")
    texts += [Path("s/report/word_sum_word_similarity.tex").read_text(), *drawn_words(run).values()]
    assert len(texts) == 10
    for text in texts:
        assert re.search("synthetic.known", text) and "human" not in text
