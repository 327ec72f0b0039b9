"""The runs that a route takes: what each is given, and about how long it takes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonvis.data.utterance import Utterance
from phonvis.tasks.lexicon.route import Route
from phonvis.tasks.lexicon.settings import Settings
from phonvis.tasks.lexicon.step import Step
from phonvis.tasks.lexicon.survey import Survey, is_translated

EVERY_RUN = {"data.fit_on": "all", "data.backbone": None, "callbacks": "none", "plots": False}
RECIPES: dict[str, dict[str, Any]] = {
    "recognizer": {},
    # The first epoch finds the words. The others only group them into phrases, which no draft shows.
    "segmental": {"trainer.max_epochs": 1},
    "spotter": {},
}
FEW_CLIPS = 80
CLIP_EPOCHS = 640  # With fewer clips, their number times the epochs is this.
NEVER_CUT = 1 - 1e-9  # As model.cut_above.
# About how many seconds of one core each thing takes.
STARTING = 15
FRAMES_A_SECOND_HEARD = 1 / 40
RECOGNIZER_A_CLIP = 1
RECOGNIZER_AT_MOST = 160
RECOGNISING_A_SECOND_HEARD = 1 / 150  # With the copying of the dictionary's sound.
SPOTTER_A_SECOND_HEARD = 1 / 100
GLOSSING_A_LETTER = 1 / 15_000
CUTTING_A_LETTER = 1 / 7000


@dataclass
class Planner:
    route: Route
    found: Survey
    settings: Settings
    work: Path

    def steps(self, known: Sequence[Path]) -> list[Step]:
        recognizer = self._recognizer() if self.route.heard else None
        words = self._words(recognizer, known) if self.route.spelled else None
        spotter = self._spotter() if self.route.spotted else None
        return [step for step in (recognizer, words, spotter) if step]

    def _recognizer(self) -> Step:
        clips, heard = len(self.found.transcribed), self.route.heard
        learning = min(RECOGNIZER_AT_MOST, RECOGNIZER_A_CLIP * max(clips, FEW_CLIPS))
        seconds = learning + self._listening(heard)
        purpose = "Listen to the recordings, and learn from your transcripts how each letter sounds"
        return self._step("recognizer", purpose, seconds, heard, ["text", "audio"], longer_training(clips))

    def _words(self, recognizer: Step | None, known: Sequence[Path]) -> Step:
        route = self.route
        own: dict[str, Any] = {
            "data.boundaries": "hidden" if self.settings.boundaries == "hidden" else "given",
            "data.concepts": "annotated" if route.glosses else "none",
            "data.known": list(known) or None,
        }
        if not route.cuts:
            own["model.cut_above"] = NEVER_CUT
        letters = sum(len(u.phones) for u in route.spelled)
        seconds = letters * (CUTTING_A_LETTER if route.cuts else GLOSSING_A_LETTER)
        seconds += RECOGNISING_A_SECOND_HEARD * self.found.seconds_of(route.heard)
        columns = ["id", "text"]
        if route.glosses:
            columns.append("translation")
        if recognizer:
            columns.append("audio")
        step = self._step("segmental", _purpose_of_words(route), seconds, route.spelled, columns, own)
        if recognizer:
            step.depends_on = [*step.depends_on, recognizer.key]
            step.places["data.recognizer"] = recognizer.run
        return step

    def _spotter(self) -> Step:
        spotted = self.route.spotted
        purpose = "Listen to the recordings with no text, and find where each translated word is said"
        seconds = self._listening(spotted) + SPOTTER_A_SECOND_HEARD * self.found.seconds_of(spotted)
        return self._step("spotter", purpose, seconds, spotted, ["id", "translation", "audio"], {})

    def _listening(self, utterances: Sequence[Utterance]) -> float:
        new = [u for u in utterances if u.id not in self.found.heard_before]
        return FRAMES_A_SECOND_HEARD * self.found.seconds_of(new)

    def _step(
        self,
        model: str,
        purpose: str,
        seconds: float,
        utterances: Sequence[Utterance],
        columns: Sequence[str],
        own: dict[str, Any],
    ) -> Step:
        chosen, settings = self.settings, EVERY_RUN | own | RECIPES[model]
        depends_on: list[object] = []
        if "text" in columns:
            settings |= {"data.language": chosen.language, "data.inventory": chosen.inventory}
            depends_on.append(self.found.transcriber.espeak_version)
        if "audio" in columns:
            encoder = chosen.encoder
            settings |= {"data.speech_encoder": encoder.name, "data.speech_layer": encoder.layer}
            depends_on.append(encoder.key)
        rows = [_row(u, columns, u.id in self.found.seconds) for u in utterances]
        places = {"trainer.accelerator": chosen.accelerator} if chosen.accelerator else {}
        return Step(model, self.work, purpose, seconds, utterances, rows, settings, depends_on, places)


def longer_training(clips: int) -> dict[str, Any]:
    """A recogniser's epoch is ten passes at most, so with few transcribed clips it needs more of them."""
    if clips >= FEW_CLIPS:
        return {}
    epochs = round(CLIP_EPOCHS / clips)
    return {"trainer.max_epochs": epochs, "model.self_training_from": epochs // 4 + 1}


def _purpose_of_words(route: Route) -> str:
    parts = []
    if not all(u.phones for u in route.spelled):
        parts.append("write down the recordings that have no text")
    if route.cuts:
        parts.append("cut the text that has no spaces")
    parts.append("time the words" if route.heard else "list the words")
    if route.glosses:
        parts.append("find their meanings in the translations")
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return listed.capitalize()


def _row(utterance: Utterance, columns: Sequence[str], is_heard: bool) -> dict[str, Any]:
    """A row has only what its model reads, so that a new translation does not undo a recogniser."""
    source = utterance.source
    cells: dict[str, Any] = {"id": utterance.id} if "id" in columns else {}
    if "text" in columns:
        cells |= {"text": source.text, "phones": source.phones}
    if "translation" in columns and is_translated(utterance):
        cells |= {"translation": source.translation, "concepts": " ".join(source.concepts or ())}
    if "audio" in columns and is_heard:
        cells |= {"audio": source.audio, "start": source.start, "end": source.end}
    # One line for each row, so that a line's number leads back to its origin.
    return {
        name: re.sub(r"[\t\r\n]", " ", cell) if isinstance(cell, str) else cell
        for name, cell in cells.items()
        if cell not in (None, "")
    }
