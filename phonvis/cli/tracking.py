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
from pytorch_lightning.loggers import Logger

from phonvis.errors import checked
from phonvis.report.aligner_figures import QUOTE_THE_CORPUS
from phonvis.report.examples import example_tables
from phonvis.report.probe_tables import probes_of
from phonvis.report.tables import result_tables
from phonvis.runs.folder import RunFolder

log = logging.getLogger(__name__)

CONNECT_SECONDS, UPLOAD_SECONDS = 20, 120


class _WandbLogger(Logger):
    """Lightning's own would put every curve on an axis of steps."""

    name = version = ""

    def __init__(self, run: Any) -> None:
        self.run = run
        run.define_metric("*", step_metric="epoch")
        run.define_metric("train/step_loss", step_metric="step")

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.run.log({"step": step, **metrics})

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """The run was given its config when it began."""


class Tracker:
    @checked("logger")
    def __init__(
        self, *, project: str, entity: str | None, tags: list[str], offline: bool, examples: bool
    ) -> None:
        self.project, self.entity, self.tags, self.offline = project, entity, tags, offline
        self.examples = examples

    @contextmanager
    def open(self, folder: RunFolder) -> Iterator[Logger]:
        """Begin the W&B run that the folder's config names, or go on with it."""
        config = folder.read_config()
        run, where = None, shlex.quote(str(folder.path / "wandb"))
        if self._logged_in():
            try:
                run = self._begin(folder, config, "online")
                log.info(f"W&B: {run.url}")
            except wandb.Error as error:
                log.warning(f"Cannot reach W&B ({str(error).splitlines()[0]}). The run is logged offline.")
                wandb.teardown()
        if run is None:
            run = self._begin(folder, config, "offline")
            log.info(f"W&B is offline. To upload: wandb login, then wandb sync {where}/offline-run-*")
        code = 1
        try:
            yield _WandbLogger(run)
            try:
                self._add_files(run, folder)
            except wandb.Error as error:
                log.warning(f"W&B did not take the tables and figures ({str(error).splitlines()[0]}).")
            code = 0
        finally:
            try:
                run.finish(exit_code=code)  # Or the next job of a sweep would log into this run.
            except TimeoutError:
                log.warning(f"W&B stopped answering. To upload the rest: wandb sync {where}/run-*")

    def _add_files(self, run: Any, folder: RunFolder) -> None:
        """The run's own figures and tables. Those that quote the corpus go only on request."""
        results = folder.read_results()
        tables = [
            *result_tables(results),
            *(one.table() for one in probes_of(results, folder.read_probes())),
        ]
        if self.examples:
            tables += example_tables(folder)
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
        run.log(media)

    def _logged_in(self) -> bool:
        os.environ.setdefault("WANDB_SILENT", "true")
        if self.offline or wandb.setup().settings.mode in ("offline", "dryrun", "disabled"):
            return False
        try:
            return wandb.login(prompt=False, verify=False)
        except wandb.Error as error:
            log.warning(f"W&B does not take the saved login ({str(error).splitlines()[0]}).")
            return False

    def _begin(self, folder: RunFolder, config: dict[str, Any], mode: Any) -> Any:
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
        return wandb.init(
            id=config["run"]["id"],
            name=config["run"]["name"],
            group=config["run"]["group"],
            project=self.project,
            entity=self.entity,
            tags=self.tags,
            config={key: value for key, value in config.items() if key != "run"},
            dir=folder.path,
            mode=mode,
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            settings=settings,
        )
