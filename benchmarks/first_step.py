from typing import Any

from pytorch_lightning import Callback


class Stop(Callback):
    """Ends a run when its first batch is ready."""

    def on_train_batch_start(self, *_: Any) -> None:
        raise SystemExit
