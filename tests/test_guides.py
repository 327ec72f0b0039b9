"""The commands and code in the guides, run as written on generated data, with small sizes added."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pympi
import pytest
from corpora import SCENES, SMALL_SCENES, picture, read_table, results, toy_rows, write_features, write_table
from glossed_corpora import field_rows
from lightning_fabric.plugins.environments.lightning import find_free_network_port

import phonvis

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
SMALL_BACKBONE = ["data.backbone=resnet18.a1_in1k", "data.image_size=32"]


@pytest.fixture
def follow(cli, monkeypatch):
    """`smaller` gives the words to add to a command."""

    def run(page, smaller=lambda line: []):
        for language, name, text in BLOCK.findall((DOCS / page).read_text()):
            if name:
                write(name, text)
            elif language == "python":
                exec(text, {})
            for line in text.splitlines() if language == "bash" else ():
                program, *words = shlex.split(line)
                if program == "pip":
                    offline = [
                        "--quiet",
                        "--no-deps",
                        "--no-index",
                        "--no-build-isolation",
                        "--target",
                        "site",
                    ]
                    subprocess.run([sys.executable, "-m", "pip", *words, *offline], check=True)
                    monkeypatch.syspath_prepend(Path("site").absolute())
                elif program == "torchrun":
                    port = f"--master-port={find_free_network_port()}"
                    subprocess.run(
                        [sys.executable, "-m", "torch.distributed.run", port, *words, *smaller(line)],
                        check=True,
                    )
                else:
                    cli(*words, *smaller(line))

    return run


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_reproduce_the_papers(follow):
    for part, ids in (("train2014", range(24)), ("val2014", range(30, 54))):
        captions = [{"id": i, "image_id": i, "caption": f"a {'dog' if i % 2 else 'cat'} sits"} for i in ids]
        images = [
            {"id": i, "file_name": picture(f"coco/{part}/{i}.jpg", (4 * i, 200 * (i % 2), 0)).name}
            for i in ids
        ]
        write(
            f"coco/annotations/captions_{part}.json", json.dumps({"images": images, "annotations": captions})
        )
    write("MEN_dataset_natural_form_full", "dog cat 40.0\ncat mat 9.0\n")
    for name, ids in (("train", range(8)), ("dev", range(8, 10)), ("test", range(10, 14))):
        write(f"flickr8k/Flickr_8k.{name}Images.txt", "".join(f"{i}_a.jpg\n" for i in ids))
        for i in ids:
            write(f"entities/Sentences/{i}.txt", f"[/EN#1/animals A {'dog' if i % 2 else 'cat'}] sits .\n")
            write(
                f"entities/Annotations/{i}.xml",
                "<annotation><object><name>1</name><bndbox/></object></annotation>",
            )
    write("wn/index.noun", "cat n 1 0 1 0 01\ndog n 1 0 1 0 02\n")
    write("wn/data.noun", "01 05 n 01 cat 0\n02 05 n 01 dog 0\n")
    write("wn/noun.exc", "")

    def smaller(line):
        if " train " not in line:
            return SMALL_BACKBONE * ("prepare" in line)
        own = ["data.wordnet=wn"] if "wang" in line else [*SMALL_BACKBONE, "model.hidden=8"]
        return [*own, "seed=1", "trainer.max_epochs=1", "callbacks=none"]

    follow("guides/reproduce.md", smaller)
    swept = {"models": "model", "depth": "model.layers", "discovery": "model", "retrieval": "model.scoring"}
    assert [
        " ".join(row[key] for row in read_table(f"{name}/summary.csv")) for name, key in swept.items()
    ] == [
        "word_sum word_gru phon_gru",
        "1 2 3 4 5",
        "smt nmt_time nmt_concept",
        "equation authors",
    ]
    assert not any("recall_at" in key for key in results("discovery/0"))


def test_bring_your_own_corpus(follow):
    rows = [
        row | {"text": "ein Hund im " + row["phones"].replace(" ", "").replace("|", " ")}
        for row in toy_rows()
    ]
    write_table(rows, "captions.tsv", without=["phones", "gold", "concepts"])
    write_table([{"text": rows[0]["text"]}], "queries.tsv")
    write_features(rows)
    follow("guides/own-corpus.md", lambda line: ["probes.boundaries.grid=[1]"] * (" probe " in line))
    assert results("german")["test/recall_at_5"] > 0.6 and "probe/boundaries/layer_1/accuracy" in results(
        "german"
    )
    assert len(read_table("found.tsv")) == 5


def test_from_field_files_to_a_dictionary(follow):
    Path("my-corpus").mkdir()
    eaf = pympi.Elan.Eaf()
    eaf.add_linguistic_type("free", "Symbolic_Association", timealignable=False)
    eaf.add_tier("tx")
    eaf.add_tier("ft", "free", parent="tx")
    for second, row in enumerate(field_rows(40)):
        eaf.add_annotation("tx", 1000 * second, 1000 * second + 900, row["text"])
        eaf.add_ref_annotation("ft", "tx", 1000 * second + 1, row["translation"])
    eaf.to_file("my-corpus/story.eaf")
    original = Path("my-corpus/story.eaf").read_bytes()
    follow("guides/lexicon.md")
    top = {row["concept"]: row["phones"] for row in reversed(read_table("draft/lexicon.tsv"))}
    assert (top["dog"], top["fish"]) == ("mb w a", "s a m a k i")
    assert Path("my-corpus/story.eaf").read_bytes() == original
    tiers = pympi.Elan.Eaf("draft/annotated/story.eaf").get_tier_names()
    assert {"tx", "ft"} <= tiers and any(name.startswith("phonvis-machine-") for name in tiers)


def test_train_an_aligner(follow):
    rows = [
        {
            "id": row["id"],
            "text": re.sub(r"\W", "", row["phones"]),
            "translation": f"The {row['concepts'].title()}.",
        }
        for row in toy_rows()
    ]
    write_table(rows, "field.tsv")
    write_table(rows[:3], "new.tsv")
    pictured = [row | {"image": picture(f"{n}.png", (6 * n, 99, 0)).name} for n, row in enumerate(rows[:40])]
    write_table(pictured, "pictures.tsv", without=["translation"])
    follow("guides/aligner.md", lambda line: SMALL_BACKBONE * ("imagenet" in line))
    top = {row["concept"]: row["phones"] for row in reversed(read_table("field/lexicon.tsv"))}
    assert (top["dog"], top["house"]) == ("mb w a", "ny u mb a")
    assert len(read_table("new-aligned.tsv")) == 3 == len({row["id"] for row in read_table("new-words.tsv")})
    assert {row["headword"] for row in read_table("second/lexicon.tsv")[:2]} == {"mbwa", "nyumba"}
    assert all(row["concepts"] for row in read_table("pictures/alignments.tsv"))


@pytest.fixture
def small_api(monkeypatch):
    train = phonvis.train
    small = SMALL_SCENES | {"data.small.max_epochs": 1, "data.small.hidden": 16}
    monkeypatch.setattr(
        phonvis, "train", lambda *a, settings=(), **k: train(*a, settings=small | dict(settings), **k)
    )


def test_add_a_reader_an_encoder_an_aligner_and_a_probe(follow, small_api, cli):
    write(
        "swahili.txt", "".join(row["phones"].replace(" ", "").replace("|", " ") + "\n" for row in toy_rows())
    )
    write("english.txt", "".join(row["concepts"] + "\n" for row in toy_rows()))
    follow("guides/extend.md", lambda line: [*SCENES, "trainer.max_epochs=2"] * ("model=phone_mean" in line))
    assert (
        read_table("mean/plain/version_0/metrics.csv") and "RMSprop" in Path("mean/config.yaml").read_text()
    )
    assert results("bigram")["test/loss"] == phonvis.evaluate("bigram")["test/loss"] > 0
    assert f"{results('bigram')['test/loss']:.3f}" in cli("evaluate", "checkpoint=bigram").out
    assert f"texts: {Path('swahili.txt').absolute()}" in Path("dice/config.yaml").read_text()
    moved = Path("swahili.txt").rename("données (2), x.txt")
    assert "Segmentation" in cli("evaluate", "checkpoint=dice", f"data.texts={moved}").out
    assert {"probe/length/layer_1/r2", "probe/length/untrained/layer_1/r2"} <= results("mean").keys()
    assert "probe/length/layer_1/r2" in read_table("mean/metrics.csv")[0]
    assert Path("mean/figures/length_by_layer.png").exists()
    assert results("dice")["best_epoch"] == 1 and read_table("dice/lexicon.tsv")


def test_run_an_experiment(follow, small_api):
    def smaller(line):
        if " probe " in line:
            return ["probes=[substrings]"]
        if " prepare " in line:
            return [SCENES[0], "data.image_size=28"]
        if "resume=" in line or " report " in line:
            return []
        quick = ["data.small.max_epochs=1", "data.small.hidden=16", *SCENES]
        if "data=karpathy" in line:
            quick = ["trainer.max_epochs=1", "model.hidden=16"]
        if "val_check_interval" in line:
            return [*quick, "++trainer.val_check_interval=4"]
        return [*quick, "callbacks=none", *["logger=none"] * ("logger=" not in line)]

    follow("guides/experiment.md", smaller)
    for run in ("first", "transformer", "timed", "kept", "spelled", "shared", "karpathy", "scripted"):
        assert 0 < results(run)["test/recall_at_10"] <= 1
    assert len(list(Path("watched/checkpoints").glob("step_*"))) == 3
    assert Path("watched/figures/substrings_over_training.png").is_file()
    assert [row["data.fraction"] for row in read_table("sizes/summary.csv")] == ["0.25", "1"]
    assert results("noisy/1")["all/discovery/f1"] < results("noisy/0")["all/discovery/f1"]
    assert Path("search/optimization_results.yaml").exists() and list(
        Path("kept/checkpoints/lightning").iterdir()
    )


def test_the_api_page(follow, small_api, capsys):
    follow("api.md")
    assert "'star'" in capsys.readouterr().out
