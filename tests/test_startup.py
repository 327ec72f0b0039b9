"""What a command imports, and that nothing is lost by what it spares. Each test needs a new process."""

import subprocess
import sys

from corpora import toy_rows, write_table

SPARED = """
import sys
from phonvis.cli.main import main

def check_spared(*names):
    assert not set(names) & set(sys.modules), set(names) & set(sys.modules)

corpus = ["data=table", f"data.path={sys.argv[1]}"]
assert main(["prepare", *corpus]) == 0
check_spared("pytorch_lightning", "numba")
assert main(["train", "model=smt", *corpus, "logger=none", "plots=false", "output_dir=run"]) == 0
assert main(["predict", "checkpoint=run", f"input={sys.argv[1]}", "output=out.tsv"]) == 0
check_spared("soundfile", "soxr", "av")
assert main(["lexicon", sys.argv[1], "output_dir=draft"]) == 0
check_spared("transformers", "torchvision", "wandb", "sklearn")
check_spared("torch._dynamo", "matplotlib", "scipy.stats", "scipy.signal")
"""
STILL_THERE = """
import gc, sys
import phonvis

phonvis.load
assert gc.isenabled() and not gc.get_freeze_count()
assert not {"torch._dynamo", "matplotlib", "torchvision"} & set(sys.modules)

import pytorch_lightning, torch, torchmetrics

metric = torchmetrics.MeanMetric()
metric.update(3.0)
figure, axes = metric.plot()
assert type(figure).__module__ == "matplotlib.figure" and metric.plot(ax=axes)[1] is axes
assert sys.modules["torchmetrics.functional.image.arniqa"].transforms.Resize(2).size == 2

compiled = []

class Model(pytorch_lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)

    def training_step(self, batch):
        loss = self.layer(batch).sum()
        self.log("loss", loss)  # Lightning keeps this from the compiler.
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())

model = torch.compile(Model(), backend=lambda graph, inputs: compiled.append(graph) or graph)
trainer = pytorch_lightning.Trainer(max_epochs=1, accelerator="cpu", barebones=True)
trainer.fit(model, torch.utils.data.DataLoader(torch.ones(1, 2)))
assert compiled and type(trainer.lightning_module) is Model
"""


def run(program, *words):
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_commands_on_text_import_only_what_they_use():
    run(SPARED, write_table(toy_rows(20), without=["gold"]))


def test_a_program_can_still_plot_metrics_and_compile_models():
    run(STILL_THERE)
