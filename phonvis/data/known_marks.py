"""Yes and no as people write them beside an entry."""

import re
import unicodedata

YES, NO, UNSURE = "yes", "no", "?"
WRITTEN = {
    YES: "yes y yeah yep ok okay right correct confirm confirmed good true 1 + ✓ ✔ ☑ ✅ √ 👍 "
    "oui vrai sí si sim ja wahr ya iya ndiyo ndio evet да نعم हाँ 是 对 はい",
    NO: "no n nope wrong incorrect reject rejected false 0 ✗ ✘ ❌ 👎 "
    "non faux não nao nein nee falsch tidak bukan hapana nogat hayır нет لا नहीं 否 不 错 いいえ",
    UNSURE: "? ?? ??? maybe unsure",
}
MARKS = {written: mark for mark, spellings in WRITTEN.items() for written in spellings.split()}
# A cross chooses on a form, and strikes out in an exercise book. A dash is "no", or "not asked".
AMBIGUOUS = {"x", "х", "×", "✕", "✖", "☒", "-", "–", "—", "*"}
EMOJI_STYLE = re.compile("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


def mark_in(cell: str) -> str | None:
    """YES, NO or UNSURE, or else None."""
    return MARKS.get(_plain(cell))


def is_ambiguous(cell: str) -> bool:
    return _plain(cell) in AMBIGUOUS


def _plain(cell: str) -> str:
    return EMOJI_STYLE.sub("", unicodedata.normalize("NFKC", cell)).casefold().strip(" .!")
