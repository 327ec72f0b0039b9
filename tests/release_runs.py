"""Run by the first release's own code: it leaves run folders, and what that code makes of them."""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from pytorch_lightning import Callback

import phonvis
from phonvis.cli.main import main


class Interrupt(Callback):
    def on_train_batch_end(self, trainer, *args):
        if trainer.current_epoch == 2:
            raise ZeroDivisionError


if __name__ == "__main__":
    assert Path(phonvis.__file__).is_relative_to(Path("release").absolute())
    for model, (settings, output) in json.loads(sys.argv[1]).items():
        phonvis.train(f"{model}/whole", model, "table", settings)
        with suppress(ZeroDivisionError):
            phonvis.train(f"{model}/broken", model, "table", settings, [Interrupt()])
        assert not main(["predict", f"checkpoint={model}/whole", "input=new.tsv", f"output={model}/{output}"])
        if "model.hidden" in settings:
            shutil.copytree(f"{model}/whole", f"{model}/probed")
            assert not main(["probe", f"checkpoint={model}/probed", "probes.boundaries.grid=[1]"])
