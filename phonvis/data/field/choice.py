"""Which of a file's tiers are the text, and which the translation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from phonvis.data.field.document import IGNORED, NO_TIER, Document, Tier, Tiers, content
from phonvis.data.field.evidence import (
    are_rivals,
    filled_seconds,
    has_language,
    repeats,
    shared_seconds,
    shared_segments,
)
from phonvis.data.field.names import Kind, kind_of, language_in, words_of

# A file's tiers of the first of these ranks that it has are taken.
TEXT_RANKS = ([Kind.TEXT], [Kind.SENTENCE], [Kind.UNKNOWN, Kind.WORDS], [Kind.LANGUAGE], [Kind.PHONES])
TRANSLATION_RANKS = ([Kind.TRANSLATION, Kind.LANGUAGE], [Kind.LITERAL])
FITTING = {"text": TEXT_RANKS, "translation": TRANSLATION_RANKS}
STRAY_SHARE = (
    0.05  # A tier with fewer values than this, beside its rival's, is a slip such as a mistyped marker.
)
LEAST_SHARE_TRANSLATED = 0.2  # For a tier whose name says nothing to be taken for a possible translation.


@dataclass
class Choice:
    """The tiers of one file. For a purpose in `unclear`, they are only the candidates."""

    document: Document
    text: list[Tier] = field(default_factory=list)
    translation: list[Tier] = field(default_factory=list)
    unclear: set[str] = field(default_factory=set)
    lacks_text: bool = False  # Whether it has text, but not in the tier that the user named.


def choose(documents: Sequence[Document], tiers: Tiers) -> list[Choice]:
    """A name that the user gave binds all files of each format that has it. Other formats are worked out."""
    bound = {
        purpose: {
            d.format for d in documents if tiers.names(purpose) == [NO_TIER] or named(d, tiers, purpose)
        }
        for purpose in FITTING
    }
    choices = []
    for document in documents:
        choice = Choice(document, translation=named(document, tiers, "translation"))
        if document.format in bound["text"]:
            choice.text = named(document, tiers, "text")
            if not choice.text and tiers.names("text") != [NO_TIER]:
                choice.lacks_text = any(tier.filled for tier in _text_candidates(choice))
        else:
            _find_text(choice)
        if document.format not in bound["translation"]:
            _find_translation(choice)
        for purpose in FITTING:
            if len(tiers.names(purpose)) == 1 and _names_rivals(named(document, tiers, purpose)):
                choice.unclear.add(purpose)
        choice.translation = [
            tier for tier in choice.translation if tier not in choice.text or choice.unclear
        ]
        choices.append(choice)
    _put_phones_last(choices, bound["text"])
    if not tiers.names("translation"):
        _check_one_language(choices)
    return choices


def named(document: Document, tiers: Tiers, purpose: str) -> list[Tier]:
    """A name is a tier's whole name, its name without the speaker, or else how such names begin or end."""
    found: list[Tier] = []
    for name in tiers.names(purpose):
        exact = [tier for tier in document.tiers if name in (tier.name, tier.role)]
        exact = exact or [
            t for t in document.tiers if name.casefold() in (t.name.casefold(), t.role.casefold())
        ]
        words = words_of(name)
        partial = [
            tier
            for tier in document.tiers
            if words in (words_of(tier.role)[: len(words)], words_of(tier.role)[-len(words) :])
        ]
        found += exact or (_first_rank(partial, [*FITTING[purpose], [Kind.UNKNOWN]]) if words else [])
    return list(dict.fromkeys(found))


def _first_rank(tiers: Sequence[Tier], ranks: Iterable[Sequence[Kind]]) -> list[Tier]:
    ranked = ([tier for tier in tiers if kind_of(tier.role) in kinds] for kinds in ranks)
    found = next(filter(None, ranked), [])
    return [tier for tier in found if not any(_is_stray(tier, other) for other in found)]


def _is_stray(tier: Tier, beside: Tier) -> bool:
    rare = len(tier.filled) < STRAY_SHARE * len(beside.filled)
    return rare and tier.speaker == beside.speaker and shared_segments(tier, beside) > 0


def _text_candidates(choice: Choice) -> list[Tier]:
    tiers = [tier for tier in choice.document.tiers if tier not in choice.translation]
    filled = [tier for tier in tiers if has_language(tier)]
    # Segments that wait for their text are in a tier that is named for it, or in any if all are empty.
    waiting = [
        t for t in tiers if t.entries and all(content(value) in ("", IGNORED) for _, value in t.filled)
    ]
    awaited = _first_rank(waiting, TEXT_RANKS[:2])
    found = _first_rank(filled, TEXT_RANKS[:3] if awaited or waiting else TEXT_RANKS)
    if not found:
        return awaited or _first_rank(waiting, TEXT_RANKS[2:3])
    sentences = [tier for tier in found if kind_of(tier.role) is not Kind.WORDS]
    found = [tier for tier in found if tier in sentences or not any(repeats(tier, s) for s in sentences)]
    # A speaker's text may be only in words, or not yet written, where another's is in sentences.
    speakers, roles = {tier.speaker for tier in found}, {tier.role for tier in found}
    others = [tier for tier in filled if tier.speaker and tier.speaker not in speakers and "" not in speakers]
    return [
        *found,
        *_first_rank(others, [*TEXT_RANKS[:2], [Kind.WORDS]]),
        *(t for t in waiting if t.role in roles),
    ]


def _find_text(choice: Choice) -> None:
    choice.text = _text_candidates(choice)
    pairs = combinations([tier for tier in choice.text if tier.filled], 2)
    if any(are_rivals(one, other) for one, other in pairs):
        choice.unclear.add("text")


def _find_translation(choice: Choice) -> None:
    taken = [] if "text" in choice.unclear else choice.text
    tiers = [tier for tier in choice.document.tiers if tier not in taken and has_language(tier)]
    choice.translation = _first_rank(tiers, TRANSLATION_RANKS)
    if any(are_rivals(one, other) for one, other in combinations(choice.translation, 2)):
        choice.unclear.add("translation")
    elif not choice.translation:
        choice.translation = [tier for tier in tiers if _may_translate(tier, choice)]
        if choice.translation:
            choice.unclear.add("translation")


def _may_translate(tier: Tier, choice: Choice) -> bool:
    kinds = (
        [Kind.UNKNOWN] if choice.document.format in ("toolbox", "flextext") else [Kind.UNKNOWN, Kind.GLOSS]
    )
    if kind_of(tier.role) not in kinds or len({value for _, value in tier.filled}) < len(tier.filled) / 10:
        return False
    texts = [text for text in choice.text if text is not tier and not repeats(tier, text)]
    if tier.is_word_by_word and not any(
        text.is_word_by_word or shared_segments(tier, text) for text in texts
    ):
        return False
    return any(shared_segments(tier, t) >= LEAST_SHARE_TRANSLATED * len(t.filled) > 0 for t in texts) or any(
        shared_seconds(tier, text) > LEAST_SHARE_TRANSLATED * filled_seconds(text) > 0
        for text in texts
        if not (tier.speaker and text.speaker and tier.speaker != text.speaker)
    )


def _names_rivals(tiers: Sequence[Tier]) -> bool:
    """As "ft" does, in a file with ft-en and ft-fr."""
    return any(one.role != other.role and are_rivals(one, other) for one, other in combinations(tiers, 2))


def _put_phones_last(choices: Sequence[Choice], bound: set[str]) -> None:
    """A file that has only phones is in another notation than the others' text, and is left out."""
    if any(kind_of(tier.role) is not Kind.PHONES and tier.filled for c in choices for tier in c.text):
        for choice in choices:
            if choice.document.format not in bound:
                choice.text = [tier for tier in choice.text if kind_of(tier.role) is not Kind.PHONES]


def _check_one_language(choices: Sequence[Choice]) -> None:
    """Each file may be clear by itself, and yet one be translated into English and the next into French."""
    tiers = [(choice.document.format, tier) for choice in choices for tier in choice.translation]
    languages = {_language(tier) for _, tier in tiers} - {None}
    markers = {tier.role for kind, tier in tiers if kind == "toolbox"}
    if len(languages) > 1 or len(markers) > 1:
        for choice in choices:
            if choice.translation:
                choice.unclear.add("translation")


def _language(tier: Tier) -> str | None:
    """So that eng, en and English are one."""
    code = tier.language or language_in(tier.role)
    return code and (language_in(code) or code)
