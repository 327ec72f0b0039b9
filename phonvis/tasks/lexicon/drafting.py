"""The whole of `phonvis lexicon`: read, say what will be done, fit, and write."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from phonvis.data.field.files import find_files
from phonvis.data.readers import field
from phonvis.errors import UserError
from phonvis.lexicon.draft import Draft
from phonvis.paths import absolute
from phonvis.tasks.lexicon.corrections import known_files
from phonvis.tasks.lexicon.folder import WORKBOOK, DraftFolder
from phonvis.tasks.lexicon.memory import recalled, remember
from phonvis.tasks.lexicon.route import choose_route, doubts_about
from phonvis.tasks.lexicon.settings import Settings
from phonvis.tasks.lexicon.step import Step
from phonvis.tasks.lexicon.steps import STARTING, Planner
from phonvis.tasks.lexicon.survey import is_unannotated, screen, survey
from phonvis.tasks.lexicon.wording import counted, plain_errors, spoken_length

log = logging.getLogger(__name__)

Place = str | Path
USES = {
    "dictionary.html": "open it in a browser",
    WORKBOOK: "go through it with a speaker",
    "lexicon.lift": "import it into FLEx",
    "annotated": "copies of your files, with tiers of words added",
    "lexicon.tsv": "the entries, as a table",
    "words.tsv": "the text word by word, as a table",
}


def draft_lexicon(
    corpus: Place | Sequence[Place],
    output_dir: Place | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Draft:
    """Do what `phonvis lexicon` does, and return the draft. `settings` has the command's keys."""
    paths = [absolute(path) for path in ([corpus] if isinstance(corpus, str | Path) else corpus)]
    if not paths:
        raise UserError("Name the files or folders of your corpus, as in: phonvis lexicon my-corpus/")
    title = paths[0].resolve().name if paths[0].is_dir() else paths[0].stem
    folder = DraftFolder(absolute(output_dir or f"{title}-draft"))
    with plain_errors():
        return _draft(title, paths, folder, Settings.of(settings or {}))


def _draft(title: str, paths: list[Path], folder: DraftFolder, settings: Settings) -> Draft:
    folder.check(paths)
    settings, named = recalled(settings, folder)
    paths = _without(settings.files, paths) if settings.files else paths
    corpus = field.read(path=paths, tiers=settings.tiers)
    for note in corpus.notes:
        log.info(note)
    if settings.unannotated == "skip":
        corpus.utterances = [u for u in corpus.utterances if not is_unannotated(u)]
        if not corpus.utterances:
            raise UserError(
                "The corpus has no text or translations, so data.unannotated=skip leaves nothing."
            )
    found = survey(corpus.utterances, settings)
    route = choose_route(found, settings.boundaries)
    if listened_to := route.heard or route.spotted:
        screen(found, listened_to, settings.encoder)
        route = choose_route(found, settings.boundaries)
    _say("Your corpus has:", found.findings())
    for warning in (*found.warnings(), *route.notes):
        log.warning(warning)

    with folder.claimed():
        known = known_files(named, folder, afresh=settings.known == ())
        remember(settings, named, folder)
        if known and not route.spelled:
            log.warning("Your words and corrections cannot guide this draft, since it has no text.")
        steps = Planner(route, found, settings, folder.work).steps(known)
        _carry_out(steps)

        log.info("Writing the draft.")
        from phonvis.tasks.lexicon.outputs import joined, write_outputs  # Its libraries are slow to import.

        runs = [step.run for step in steps if step.model != "recognizer"]
        draft = joined(title, corpus, runs, route.notes, known)
        for doubt in doubts_about(draft.sentences, found):
            log.warning(doubt)
            draft.notes.insert(0, doubt)
        written = write_outputs(draft, runs, paths, settings.tiers, known, folder)
    _report(draft, written, folder)
    return draft


def _without(aside: Sequence[Path], paths: list[Path]) -> list[Path]:
    """A list of known words with a phones column, in the corpus's folder, would pass for sentences."""
    files, real = find_files(paths).formats, {path.resolve() for path in aside}
    kept = [file for file in files if file.resolve() not in real]
    return kept if 0 < len(kept) < len(files) else paths


def _carry_out(steps: Sequence[Step]) -> None:
    left = [step for step in steps if not step.is_done]
    if left:
        time = spoken_length(_rounded(STARTING + sum(step.seconds for step in left)))
        plan = [step.purpose if step in left else f"{step.purpose} (done already)" for step in steps]
        _say(f"The plan, which takes about {time} and sends none of your data anywhere:", plan)
    elif steps:
        log.info("Nothing that the draft is learned from has changed since the last time.")
    for number, step in enumerate(left, 1):
        log.info(f"Step {number} of {len(left)}: {step.purpose}.")
        step.carry_out()


def _rounded(seconds: float) -> float:
    """An estimate is no more exact than this."""
    unit = 10 if seconds < 60 else 60 if seconds < 600 else 300
    return unit * round(seconds / unit)


def _report(draft: Draft, written: Mapping[str, Path], folder: DraftFolder) -> None:
    glossed = [entry for entry in draft.entries if entry.gloss]
    size = counted(len(glossed), "glossed word")
    if glossed:
        size += f" ({sum(entry.confidence > 0.5 for entry in glossed):,} more likely right than wrong)"
    if bare := len(draft.entries) - len(glossed):
        size = f"{counted(bare, 'word')} without a gloss, and {size}"
    uses = [f"{written[name].name:17} {use}" for name, use in USES.items() if name in written]
    _say(f"The draft has {size}. It is in {folder.path}:", uses)
    if any(entry.headword for entry in draft.entries):
        again = shlex.quote(f"data.known={written[WORKBOOK]}")
        log.info(f"When you have saved corrections in the workbook, add this to the same command: {again}")


def _say(heading: str, lines: Sequence[str]) -> None:
    log.info("\n".join([heading, *(f"  {line}" for line in lines)]))
