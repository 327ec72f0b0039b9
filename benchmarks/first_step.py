import os
from typing import Any

from pytorch_lightning import Callback


class Stop(Callback):
    """Ends the process when its first batch is ready, without the time of shutting down."""

    def on_train_batch_start(self, *_: Any) -> None:
        os._exit(0)
