"""Which models a corpus gives enough for. docs/drafts.md has the figures behind the limits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from phonvis.data.utterance import Utterance
from phonvis.lexicon.draft import Sentence
from phonvis.tasks.lexicon.survey import Survey, is_translated
from phonvis.tasks.lexicon.wording import counted, spoken_length

FEWEST_TRANSLATIONS = 20
FAIR_TRANSLATIONS = 200
FEWEST_LETTERS_TO_CUT = 1000
FAIR_LETTERS_TO_CUT = 10_000
FEWEST_SECONDS_TRANSCRIBED = 2 * 60
FAIR_SECONDS_TRANSCRIBED = 15 * 60
FEWEST_RECORDINGS_TO_SPOT = 100
FAIR_RECORDINGS_TO_SPOT = 1000
# A recogniser that has only memorised its transcripts writes under this share of their letters a second.
LEAST_PACE = 0.5
# In a word list, at least this share of the translations is one word, and the usual row is this short.
WORD_LIST_SHARE = 0.7
WORD_LIST_LETTERS = 12


@dataclass
class Route:
    heard: list[Utterance] = field(default_factory=list)  # What the recogniser learns from.
    spelled: list[Utterance] = field(default_factory=list)  # Those with text, typed or recognised.
    spotted: list[Utterance] = field(default_factory=list)  # Those whose words are found by sound alone.
    cuts: bool = False  # Whether any sentence is to be cut where it has no space.
    glosses: bool = False
    notes: list[str] = field(default_factory=list)  # What there is too little of, and how much is needed.


def choose_route(found: Survey, boundaries: str) -> Route:
    route = Route(spelled=found.written)
    _route_speech(route, found)
    if route.spelled:
        _route_cutting(route, found, boundaries)
        _route_glossing(route)
    return route


def doubts_about(sentences: Sequence[Sentence], found: Survey) -> list[str]:
    """A note, if what the recogniser wrote shows that it failed. No transcript is held out to tell."""
    letters, seconds = Counter[bool](), {False: 0.0, True: 0.0}
    for sentence in sentences:
        # The pieces of a long recording have ids of their own.
        length = found.seconds.get(sentence.id) or (sentence.end or 0) - (sentence.start or 0)
        if sentence.tokens and length > 0:
            letters[sentence.recognized] += sum(len(token.form) for token in sentence.tokens)
            seconds[sentence.recognized] += length
    if letters[True] * seconds[False] >= LEAST_PACE * letters[False] * seconds[True]:
        return []
    return [
        "Do not trust the text that the computer wrote: it has under half as many letters a second as your "
        "transcripts. Transcribe more, from the same speakers and the same kind of recording."
    ]


def _route_speech(route: Route, found: Survey) -> None:
    transcribed, untranscribed = found.transcribed, found.untranscribed
    seconds = found.seconds_of(transcribed)
    have, fair = spoken_length(seconds), spoken_length(FAIR_SECONDS_TRANSCRIBED)
    if seconds >= FEWEST_SECONDS_TRANSCRIBED:
        ids = {u.id for u in (*transcribed, *untranscribed)}
        route.heard = [u for u in found.utterances if u.id in ids]
        route.spelled = [u for u in found.utterances if u.id in ids or u.phones]
        if untranscribed and seconds < FAIR_SECONDS_TRANSCRIBED:
            route.notes.append(
                f"The transcribed speech comes to only {have}, so expect many wrong letters where the "
                f"computer wrote the text. {fair} would give a fair draft."
            )
        return

    translated = sum(map(is_translated, untranscribed))
    if translated >= FEWEST_RECORDINGS_TO_SPOT:
        route.spotted = untranscribed
    if transcribed or untranscribed:
        if transcribed:
            lack = f"There is too little transcribed speech ({have}) to time single words"
            lack += " or to write down recordings" if untranscribed else ""
        else:
            lack = "There is no transcribed speech, from which to learn to write down recordings"
        least = spoken_length(FEWEST_SECONDS_TRANSCRIBED)
        route.notes.append(f"{lack}. That takes at least {least}, and {fair} for a fair draft.")
    if route.spotted and translated < FAIR_RECORDINGS_TO_SPOT:
        route.notes.append(
            f"With only {translated:,} translated recordings, most words that are found by their sound will "
            f"be wrong. {FAIR_RECORDINGS_TO_SPOT:,} would give a fair draft."
        )
    elif untranscribed and not route.spotted and (translated or not transcribed):
        route.notes.append(
            "There is too little to find words by their sound alone. That takes at least "
            f"{FEWEST_RECORDINGS_TO_SPOT} recorded sentences with translations. "
            f"You have {translated or 'none'}."
        )


def _route_cutting(route: Route, found: Survey, boundaries: str) -> None:
    uncut = [u for u in route.spelled if boundaries == "hidden" or u.reference.word_ends is None]
    letters = sum(len(u.phones) for u in route.spelled)
    if not uncut or boundaries == "all":
        return
    if not all(u.phones for u in uncut):  # What a recogniser writes has no spaces.
        route.cuts = True
    elif boundaries == "given" and _is_word_list(route.spelled):
        route.notes.append("This looks like a word list, so its words are not cut into smaller ones.")
    elif letters < FEWEST_LETTERS_TO_CUT:
        route.notes.append(
            f"There is too little text ({counted(letters, 'letter')}) to find where words end, so text with "
            f"no spaces is left whole. That takes at least {FEWEST_LETTERS_TO_CUT:,} letters."
        )
    else:
        route.cuts = True
        if letters < FAIR_LETTERS_TO_CUT and 2 * len(uncut) > len(found.written):
            route.notes.append(
                f"With only {letters:,} letters of text, many words will be cut in the wrong place. "
                f"{FAIR_LETTERS_TO_CUT:,} would give a fair draft, and spaces in some sentences help."
            )


def _route_glossing(route: Route) -> None:
    translated = sum(map(is_translated, route.spelled))
    route.glosses = translated >= FEWEST_TRANSLATIONS
    if not route.glosses:
        route.notes.append(
            "There is too little to learn meanings from, so the draft is a word list. That takes at least "
            f"{FEWEST_TRANSLATIONS} translated sentences, and {FAIR_TRANSLATIONS} for a fair draft. "
            f"You have {translated or 'none'}."
        )
    elif translated < FAIR_TRANSLATIONS:
        route.notes.append(
            f"{translated} translated sentences are little to learn from, so expect few entries, and many "
            f"wrong glosses in the sentences. {FAIR_TRANSLATIONS} would give a fair draft."
        )


def _is_word_list(utterances: Sequence[Utterance]) -> bool:
    single = sum(len(u.input.translation or ()) == 1 for u in utterances)
    is_short = median(len(u.phones) for u in utterances) <= WORD_LIST_LETTERS
    return is_short and single > WORD_LIST_SHARE * len(utterances)
