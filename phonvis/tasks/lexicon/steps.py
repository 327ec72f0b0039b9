"""The runs that a route takes. Each is `phonvis.train` on a table, and is kept until that changes."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import phonvis
from phonvis.data.cache import digest, file_digests
from phonvis.data.delimited import write_rows
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError
from phonvis.files import write_text
from phonvis.runs.folder import RunFolder
from phonvis.tasks.lexicon.route import Route
from phonvis.tasks.lexicon.settings import Settings
from phonvis.tasks.lexicon.survey import Survey
from phonvis.tasks.lexicon.wording import muted

EVERY_RUN = {"data.fit_on": "all", "data.backbone": None, "callbacks": "none"}
RECIPES: dict[str, dict[str, Any]] = {
    "recognizer": {},
    # The first epoch finds the words. The others only group them into phrases, which no draft shows.
    "segmental": {"trainer.max_epochs": 1},
    "spotter": {},
}
# A recogniser's epoch is ten passes at most, which is too few steps where there are few clips.
FEW_CLIPS = 80
LONGER_TRAINING = {"trainer.max_epochs": 16, "model.self_training_from": 5}
NEVER_CUT = 1 - 1e-9  # As model.cut_above.
# Seconds of one core, from docs/results.md.
STARTING = 15
FRAMES_A_SECOND_HEARD = 1 / 40
RECOGNIZER_A_CLIP = 1
RECOGNIZER_AT_MOST = 160
RECOGNISING_A_SECOND_HEARD = 1 / 300
SPOTTER_A_SECOND_HEARD = 1 / 150
GLOSSING_A_LETTER = 1 / 20_000
CUTTING_A_LETTER = 1 / 10_000


@dataclass
class Step:
    model: str
    work: Path  # The folder that has the runs, their tables and their keys.
    purpose: str
    seconds: float  # About how long it takes.
    rows: list[dict[str, Any]]
    origins: list[str]  # Of each row, in the user's own files.
    settings: dict[str, Any]
    depends_on: Sequence[object] = ()  # What else would change the run.

    @property
    def run(self) -> Path:
        return self.work / self.model

    @cached_property
    def key(self) -> str:
        """Covers what each file holds, and not where it lies."""
        values = [value for cells in (*self.rows, self.settings) for item in cells.items() for value in item]
        values = [part for value in values for part in (value if isinstance(value, list) else [value])]
        files = list(dict.fromkeys(value for value in values if isinstance(value, Path)))
        contents = dict(zip(files, file_digests(files), strict=True))
        return digest([version("phonvis"), *self.depends_on, *(contents.get(v, v) for v in values)])

    @property
    def is_done(self) -> bool:
        return self._is_current and RunFolder(self.run).finished

    @property
    def _is_current(self) -> bool:
        saved = self.run.with_suffix(".key")
        return saved.is_file() and saved.read_text() == self.key

    def carry_out(self, places: Mapping[str, Any]) -> None:
        """Go on with the run, or begin it anew. `places` are settings that have no part in the key."""
        table, saved = self.run.with_suffix(".tsv"), self.run.with_suffix(".key")
        begun = self._is_current and RunFolder(self.run).started
        if not begun:
            saved.unlink(missing_ok=True)
            if self.run.exists():
                shutil.rmtree(self.run)
            write_text(saved, self.key)
        write_rows(table, self.rows)
        places = {**places, "data.path": table}
        train, resume = phonvis.train, phonvis.resume  # The libraries are imported here.
        try:
            with muted():
                if begun:
                    files = {key: v for key, v in self.settings.items() if isinstance(v, Path | list)}
                    resume(self.run, files | places, logger="none")
                else:
                    train(self.run, self.model, "table", self.settings | places, logger="none")
        except UserError as error:
            line = re.compile(re.escape(str(table)) + r", line (\d+)")
            raise UserError(line.sub(lambda at: self.origins[int(at[1]) - 2], str(error))) from None


def steps_of(
    route: Route, found: Survey, settings: Settings, known: Sequence[Path], work: Path
) -> list[Step]:
    spelling = {"data.language": settings.language, "data.inventory": settings.inventory}
    chosen = {"data.speech_encoder": settings.speech_encoder, "data.speech_layer": settings.speech_layer}
    hearing = {key: value for key, value in chosen.items() if value}
    steps: list[Step] = []

    def add(
        model: str,
        purpose: str,
        seconds: float,
        utterances: Sequence[Utterance],
        columns: Sequence[str],
        own: Mapping[str, Any],
    ) -> None:
        rows = [_row(u, columns, u.id in found.seconds) for u in utterances]
        depends_on = [found.transcriber.espeak_version, *_encoder_files(settings, "audio" in columns)]
        if model == "segmental":
            depends_on += [step.key for step in steps]
        all_settings = {**EVERY_RUN, **own, **RECIPES[model]}
        origins = [u.origin for u in utterances]
        steps.append(Step(model, work, purpose, seconds, rows, origins, all_settings, depends_on))

    heard = found.seconds_of(route.heard)
    if route.heard:
        clips = len(found.transcribed)
        longer = LONGER_TRAINING if clips < FEW_CLIPS else {}
        learning = min(RECOGNIZER_AT_MOST, RECOGNIZER_A_CLIP * clips * (2 if longer else 1))
        purpose = "Listen to the recordings, and learn from your transcripts how each letter sounds"
        seconds = learning + FRAMES_A_SECOND_HEARD * heard
        add("recognizer", purpose, seconds, route.heard, ["text", "audio"], spelling | hearing | longer)
    if route.spelled:
        own: dict[str, Any] = {
            "data.boundaries": "hidden" if settings.boundaries == "hidden" else "given",
            "data.concepts": "annotated" if route.glosses else "none",
            "data.known": list(known) or None,
        }
        if not route.cuts:
            own["model.cut_above"] = NEVER_CUT
        letters = sum(len(u.phones) for u in route.spelled)
        seconds = letters * (GLOSSING_A_LETTER + CUTTING_A_LETTER * route.cuts)
        columns = ["id", "text", *["translation"] * route.glosses, *["audio"] * bool(route.heard)]
        seconds += RECOGNISING_A_SECOND_HEARD * heard
        add("segmental", _purpose_of_words(route), seconds, route.spelled, columns, spelling | own)
    if route.spotted:
        purpose = (
            "Listen to the recordings with no text, and find where each word of their translations is said"
        )
        seconds = (FRAMES_A_SECOND_HEARD + SPOTTER_A_SECOND_HEARD) * found.seconds_of(route.spotted)
        add("spotter", purpose, seconds, route.spotted, ["id", "translation", "audio"], hearing)
    return steps


def _purpose_of_words(route: Route) -> str:
    parts = []
    if not all(u.phones for u in route.spelled):
        parts.append("write down the recordings that have no text")
    parts.append("find the words where there are no spaces" if route.cuts else "list the words")
    if route.heard:
        parts.append("time them")
    if route.glosses:
        parts.append("gloss them from the translations")
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return listed.capitalize()


def _row(utterance: Utterance, columns: Sequence[str], is_heard: bool) -> dict[str, Any]:
    """A row has only what its model reads, so that a new translation does not undo a recogniser."""
    source = utterance.source
    cells: dict[str, Any] = {"id": utterance.id} if "id" in columns else {}
    if "text" in columns:
        cells |= {"text": source.text, "phones": source.phones}
    if "translation" in columns:
        cells |= {"translation": source.translation, "concepts": " ".join(source.concepts or ())}
    if "audio" in columns and is_heard:
        cells |= {"audio": source.audio, "start": source.start, "end": source.end}
    # One line for each row, so that a line's number leads back to its origin.
    return {
        name: re.sub(r"[\t\r\n]", " ", cell) if isinstance(cell, str) else cell
        for name, cell in cells.items()
        if cell not in (None, "")
    }


def _encoder_files(settings: Settings, hears: bool) -> list[str]:
    folder = Path(settings.speech_encoder or "")
    if not (hears and folder.is_absolute()):
        return []
    return file_digests(sorted(file for file in folder.glob("[!.]*") if file.is_file()))
