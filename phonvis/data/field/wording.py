"""Telling the user which tiers were taken, or asking which to take."""

import shlex
from collections.abc import Iterable, Sequence
from textwrap import shorten

from phonvis.data.field.choice import Choice, named
from phonvis.data.field.document import NO_TIER, Document, Tier, Tiers, content
from phonvis.data.field.evidence import has_language
from phonvis.errors import UserError, some

PURPOSES = ("text", "translation")
SAMPLE_CHARACTERS = 70
MOST_LISTED = 30

Placed = tuple[Document, Tier]


def check_choices(choices: Sequence[Choice], tiers: Tiers) -> None:
    """Ask all that is open at once, so that one more try is enough."""
    everything = [(c.document, tier) for c in choices for tier in c.document.tiers if tier.filled]
    worded = [placed for placed in everything if has_language(placed[1])]
    questions = []
    for purpose in PURPOSES:
        for name in tiers.names(purpose):
            alone = Tiers(**{purpose: name})
            if name != NO_TIER and not any(named(c.document, alone, purpose) for c in choices):
                if not everything:
                    raise UserError(f"data.tiers.{purpose}={name}: these files have no tiers. Leave it out.")
                questions.append(_ask(f"No file has a tier '{name}'.", purpose, worded or everything))
        unclear = [
            (c.document, tier) for c in choices if purpose in c.unclear for tier in getattr(c, purpose)
        ]
        if unclear:
            questions.append(_ask(f"It is not clear which tier is the {purpose}.", purpose, unclear))
    both = [tier for c in choices for tier in named(c.document, tiers, "translation") if tier in c.text]
    if both:
        raise UserError(f"data.tiers.text and data.tiers.translation both name '{both[0].name}'. Change one.")
    if (
        worded
        and not questions
        and not tiers.names("text")
        and not any(c.text or c.translation for c in choices)
    ):
        questions.append(_ask("No tier looks like the text.", "text", worded))
    if questions:
        raise UserError("\n".join(questions))


def describe(choices: Sequence[Choice]) -> str:
    """Such as: The text is tx (2 speakers), and the translation is ft. Not used: mb, ge."""
    text, translation = (
        _roles((c.document, tier) for c in choices for tier in getattr(c, purpose) if tier.filled)
        for purpose in PURPOSES
    )
    unused = [
        _label(c.document, tier, whole=any(tier.role == other.role for other in c.text + c.translation))
        for c in choices
        for tier in c.document.tiers
        if tier not in c.text + c.translation
        and has_language(tier)
        and not _is_housekeeping(c.document, tier)
    ]
    first = f"The text is in {text}" if text else "No tier has text"
    second = f"the translation is in {translation}" if translation else "no tier has a translation"
    used = {_label(c.document, tier) for c in choices for tier in c.text + c.translation}
    unused = [label for label in dict.fromkeys(unused) if label not in used]
    rest = f" Not used: {some(unused, 12)}." if unused else ""
    return f"{first}, and {second}.{rest}"


def _is_housekeeping(document: Document, tier: Tier) -> bool:
    return document.format == "toolbox" and tier.name in ("id", "ref", "au", "dt")


def _roles(tiers: Iterable[Placed]) -> str:
    labels = list(dict.fromkeys(_label(*placed) for placed in tiers))
    return f"{'tiers' if len(labels) > 1 else 'tier'} {some(labels, 8)}" if labels else ""


def _label(document: Document, tier: Tier, whole: bool = False) -> str:
    name = tier.name if whole else tier.role
    return f"\\{name}" if document.format == "toolbox" else f"'{name}'"


def _ask(problem: str, purpose: str, candidates: Sequence[Placed]) -> str:
    values: dict[str, list[str]] = {}
    for _, tier in candidates:
        values.setdefault(tier.role, []).extend(value for _, value in tier.filled if content(value))
    roles = sorted(filter(values.get, values), key=lambda role: -len(values[role]))[:MOST_LISTED]
    keys = [shlex.quote(f"data.tiers.{purpose}={role}") for role in [*roles, NO_TIER]]
    samples = [f"{len(values[role]):,} filled, such as: {_sample(values[role])}" for role in roles]
    samples.append(f"if there is no {purpose}")
    width = max(map(len, keys))
    lines = [f"  {key:<{width}}  {sample}" for key, sample in zip(keys, samples, strict=True)]
    return "\n".join([f"{problem} Add one of these to the command, or name several as [a,b]:", *lines])


def _sample(values: Sequence[str]) -> str:
    """Titles come first in a text, so it is the longest of the first few."""
    value = max(values[:3], key=len)
    printable = "".join(character if character.isprintable() else " " for character in value)
    return (
        shorten(printable, SAMPLE_CHARACTERS, placeholder=" …")
        if " " in value
        else printable[:SAMPLE_CHARACTERS]
    )
