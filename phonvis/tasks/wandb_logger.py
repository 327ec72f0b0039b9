"""Weights & Biases: one run for each job, online if the user is logged in and otherwise offline."""

import base64
import io
import logging
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import wandb
from PIL import Image
from pytorch_lightning.loggers import WandbLogger

from phonvis.errors import checked
from phonvis.report.aligner_figures import QUOTE_THE_CORPUS
from phonvis.report.examples import example_tables
from phonvis.report.probe_tables import probes_of
from phonvis.report.tables import result_tables
from phonvis.runs.folder import RunFolder

log = logging.getLogger(__name__)

CONNECT_SECONDS = 20
UPLOAD_SECONDS = 120


class RunLogger(WandbLogger):
    """Lightning's logger, with a `session` that gives it its run.

    Left to itself, that one would prompt for a login, and log all the jobs of a sweep into one run.
    """

    @checked("logger")
    def __init__(
        self, *, project: str, entity: str | None, tags: list[str], offline: bool, examples: bool
    ) -> None:
        super().__init__(project=project)
        self.place: dict[str, Any] = {"project": project, "entity": entity, "tags": tags or None}
        self.offline, self.examples = offline, examples

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.experiment.log({"step": step, **metrics})  # As the column of metrics.csv is named.

    @contextmanager
    def session(self, folder: RunFolder) -> Iterator[None]:
        """Begin the W&B run that the folder's config names, or go on with it."""
        self._experiment = run = self._connect(folder)
        code = 1
        try:
            yield
            try:
                self._add_files(folder)
            except wandb.Error as error:
                log.warning(f"W&B did not take the tables and figures ({_first_line(error)}).")
            code = 0
        finally:
            try:
                run.finish(exit_code=code)
            except TimeoutError:
                log.warning(f"W&B stopped answering. To upload the rest: wandb sync {_logs(folder)}/run-*")

    def _connect(self, folder: RunFolder) -> Any:
        os.environ.setdefault("WANDB_SILENT", "true")
        mode = os.environ.get("WANDB_MODE") or wandb.setup().settings.mode
        if mode == "disabled":
            return self._begin(folder, mode)
        if mode not in ("offline", "dryrun") and not self.offline and _logged_in():
            try:
                run = self._begin(folder, mode)
                log.info(f"W&B: {run.url}")
                return run
            except wandb.Error as error:
                log.warning(f"Cannot reach W&B ({_first_line(error)}). The run is logged offline.")
                wandb.teardown()
        log.info(f"W&B is offline. To upload: wandb login, then wandb sync {_logs(folder)}/offline-run-*")
        return self._begin(folder, "offline")

    def _begin(self, folder: RunFolder, mode: Any) -> Any:
        config = folder.read_config()
        about = config.pop("run")
        # No console output and no code: the first can quote captions, and neither was asked for.
        settings = wandb.Settings(
            silent=True,
            console="off",
            save_code=False,
            disable_git=True,
            init_timeout=CONNECT_SECONDS,
            finish_timeout=UPLOAD_SECONDS,
            finish_timeout_raises=True,
        )
        run = wandb.init(
            **self.place,
            id=about["id"],
            name=os.environ.get("WANDB_NAME") or about["name"],
            group=os.environ.get("WANDB_RUN_GROUP") or about["group"],
            config=config,
            dir=folder.path,
            mode=mode,
            resume="allow",  # Offline too, or a resumed run's log would replace the first when it is synced.
            reinit="create_new",
            settings=settings,
        )
        run.define_metric("*", step_metric="step" if config["trainer"].get("val_check_interval") else "epoch")
        run.define_metric("train/step_loss", step_metric="step")
        return run

    def _add_files(self, folder: RunFolder) -> None:
        """The run's own figures and tables. Those that quote the corpus go only on request."""
        results = folder.read_results()
        probed = probes_of(results, folder.read_probes())
        tables = [*result_tables(results), *(one.table() for one in probed)]
        if self.examples:
            tables += [*example_tables(folder), *(table for one in probed for table in one.extra_tables())]
        media: dict[str, Any] = {
            f"tables/{table.name}": wandb.Table([name or "system" for name in table.header], data=table.rows)
            for table in tables
        }
        for path in sorted(folder.figures.glob("[!.]*.png")):
            if self.examples or path.stem not in QUOTE_THE_CORPUS:
                media[f"figures/{path.stem}"] = wandb.Image(str(path))
        if self.examples and (found := folder.read_details("retrieval_examples")):
            pictures = {
                name: Image.open(io.BytesIO(base64.b64decode(code)))
                for name, code in found["thumbnails"].items()
                if code
            }
            shown = [row for row in found["captions"] if row["top"][0] in pictures]
            media["figures/top_images"] = [
                wandb.Image(pictures[row["top"][0]], caption=row["caption"]) for row in shown
            ]
        self.experiment.log(media)


def _logged_in() -> bool:
    try:
        return wandb.login(prompt=False, verify=False)
    except wandb.Error as error:
        log.warning(f"W&B does not take the saved login ({_first_line(error)}).")
        return False


def _logs(folder: RunFolder) -> str:
    return shlex.quote(str(folder.path / "wandb"))


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
