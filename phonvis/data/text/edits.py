"""A table with two columns of which one was made from the other, as alignments.tsv has.

Phones win over text, and concepts over a translation, so an edit to the text or the translation would be
overruled. Columns that are simply the table's own differ throughout, or in regular ways, and pass.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import regex
from rapidfuzz.distance import Levenshtein

from phonvis.data.segments import Words
from phonvis.data.text import espeak, first_rules, spelling
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError, some

LEAST_AGREEMENT = 0.5  # The share of rows that must agree, to show that one column was made from the other.
LEAST_AGREEMENT_IN_OUTPUT = 0.1  # In a table that phonvis wrote.
NEAR_AGREEMENT = 0.9
FEWEST_ROWS_TO_TELL = 5
LEAST_LIKENESS = 0.6  # Of two notations for one utterance, in one alphabet.
FEWEST_WORDS_OF_A_RULE = 3
LEAST_RATE_OF_A_RULE = 0.1
STEM_LETTERS = 4


def check_phones(
    rows: Sequence[Utterance], letters: Callable[[str], Words], spoken: Iterable[Words] | None
) -> None:
    """`rows` have text and phones. `spoken` is what the user's voice or dictionary makes of their texts."""
    if spoken is None and _is_output(rows) and (voice := _find_voice(rows)):
        spoken = espeak.speak([spelling.normalise(u.source.text or "", voice) for u in rows], voice)
    if spoken is not None:
        pairs = zip(rows, spoken, strict=True)
        differing = [
            u for u, words in pairs if u.reference.phones != tuple(p for word in words for p in word)
        ]
        if len(differing) <= (1 - LEAST_AGREEMENT) * len(rows):
            _refuse(differing, "text", "phones")
            return

    def first_letters(text: str) -> Words:
        return first_rules.letters([text], ())[0]

    def agreeing(reader: Callable[[str], Words]) -> int:
        return sum("".join(map("".join, reader(u.source.text or ""))) == "".join(u.phones) for u in rows)

    # A run of format 1 made its phones by other rules.
    readers = [letters, first_letters] if _is_output(rows) else [letters]
    _refuse(_differing_letters(rows, max(readers, key=agreeing)), "text", "phones")


def check_concepts(rows: Sequence[Utterance], translations: Sequence[Sequence[str]]) -> None:
    """`rows` have a translation and concepts. `translations` has the words of each."""
    differing, labelled, telling = [], 0, 0
    for u, words in zip(rows, translations, strict=True):
        concepts = set(u.source.concepts or ())
        agrees = concepts in (set(words), set(first_rules.translation_words(u.source.translation or "")))
        telling += agrees and len(concepts) > 1  # One word is often its own label.
        if not agrees:
            differing.append(u)
            labelled += _are_labels_for(concepts, set(words))
    agreement = telling / max(1, telling + len(differing))
    certain = agreement >= (LEAST_AGREEMENT if _is_output(rows) else NEAR_AGREEMENT)
    likely = agreement >= _least_agreement(rows) or _are_few_and_stale(rows, translations)
    if certain or (likely and (not labelled or len(differing) == 1)):
        _refuse(differing, "translation", "concepts")


def _are_labels_for(concepts: set[str], words: set[str]) -> bool:
    """Whether each concept is one of the words, or the stem of one."""
    return all(any(word.startswith(concept.lower()[:STEM_LETTERS]) for word in words) for concept in concepts)


def _are_few_and_stale(rows: Sequence[Utterance], translations: Sequence[Sequence[str]]) -> bool:
    """With too few rows to show a habit: are the concepts the sorted words of another sentence?"""
    return len(rows) < FEWEST_ROWS_TO_TELL and all(
        list(concepts := u.source.concepts or ()) == sorted(concepts)
        and len(concepts) == len(set(words)) > 2
        and not set(concepts).isdisjoint(words)
        for u, words in zip(rows, translations, strict=True)
    )


def _differing_letters(rows: Sequence[Utterance], letters: Callable[[str], Words]) -> list[Utterance]:
    """The rows whose phones are not their text's letters, in a table where the others' are."""

    def spelled(words: Words) -> str:
        return unicodedata.normalize("NFC", " ".join(map("".join, words)))

    texts = [spelled(letters(u.source.text or "")) for u in rows]
    phones = [spelled(letters(spelled(u.reference.words()))) for u in rows]
    if sum(t.count(" ") == p.count(" ") for t, p in zip(texts, phones, strict=True)) < len(rows) / 2:
        texts, phones = ([line.replace(" ", "") for line in lines] for lines in (texts, phones))
    pairs = {}
    for at, (text, typed) in enumerate(zip(texts, phones, strict=True)):
        if " " not in text or rows[at].reference.word_ends is None:  # Only one of them has boundaries.
            text, typed = text.replace(" ", ""), typed.replace(" ", "")
        if text != typed:
            pairs[at] = text, typed
    if not pairs:
        return []

    alphabet = set("".join(texts))
    if len(pairs) > (1 - _least_agreement(rows)) * len(rows):
        symbols = {phone for u in rows for phone in u.reference.phones}
        plain = all(len(s) == 1 and s.islower() and not _is_foreign(s, alphabet) for s in symbols)
        likeness = sum(Levenshtein.normalized_similarity(*pair) for pair in pairs.values()) / len(pairs)
        words = set(" ".join(texts).split())
        typed_words = " ".join(phones).split()
        same_words = 2 * sum(word in words for word in typed_words) > len(typed_words)
        few = len(rows) < FEWEST_ROWS_TO_TELL and all(t.count(" ") == p.count(" ") for t, p in pairs.values())
        if not (plain and likeness < LEAST_LIKENESS and (same_words or few)):
            return []
    elif _is_output(rows) and len(pairs) <= (1 - NEAR_AGREEMENT) * len(rows):
        return [rows[at] for at in pairs]
    return [rows[at] for at in _irregular(pairs, " ".join(texts), alphabet)]


def _irregular(pairs: dict[int, tuple[str, str]], whole: str, alphabet: set[str]) -> list[int]:
    """The rows with a difference that no rule of notation explains, as one does ɲ for ny, or k for c."""
    changes: dict[int, list[tuple[str, str]]] = {at: [] for at in pairs}
    words: dict[tuple[str, str], set[str]] = {}
    for at, (text, typed) in pairs.items():
        start = typed_start = 0
        for block in Levenshtein.opcodes(text, typed).as_matching_blocks():
            if any(change := (text[start : block.a], typed[typed_start : block.b])):
                changes[at].append(change)
                word = text[:start].rpartition(" ")[2] + text[start:].partition(" ")[0]
                words.setdefault(change, set()).add(word)
            start, typed_start = block.a + block.size, block.b + block.size
    counts = Counter(change for row in changes.values() for change in row)

    def is_rule(written: str, typed: str) -> bool:
        if any(_is_foreign(symbol, alphabet) for symbol in typed):
            return max(len(written), len(typed)) <= 4
        chances = whole.count(written) if written else whole.count(" ") / 5
        return (
            max(len(written), len(typed)) <= 2
            and len(words[written, typed]) >= FEWEST_WORDS_OF_A_RULE
            and counts[written, typed] >= LEAST_RATE_OF_A_RULE * chances
        )

    rules = {change for change in counts if is_rule(*change)}
    irregular = [at for at, row in changes.items() if not rules.issuperset(row)]
    return irregular if 2 * len(irregular) >= len(pairs) or not rules else _far(irregular, pairs)


def _far(rows: Sequence[int], pairs: dict[int, tuple[str, str]]) -> list[int]:
    """In a notation of the table's own, a rare rule proves no edit, but another sentence does."""
    return [at for at in rows if Levenshtein.normalized_similarity(*pairs[at]) < LEAST_LIKENESS / 2]


def _is_foreign(symbol: str, alphabet: set[str]) -> bool:
    """Whether it is no letter of the texts, nor a plain one of their script that they just happen to lack."""
    if symbol in alphabet or symbol == " ":
        return False
    plain = next((kind for kind in ("[a-z]", "[а-я]", "[α-ω]") if regex.match(kind, symbol)), None)
    return plain is None or 2 * len(regex.findall(plain, "".join(alphabet))) < len(alphabet)


def _find_voice(rows: Sequence[Utterance]) -> str | None:
    """The voice that made most of the phones, if one did."""
    said = {u.source.text or "": "".join(u.reference.phones) for u in rows}
    letters = set(spelling.lower("".join(said)))
    if set("".join(said.values())) <= letters:
        return None
    return espeak.voice_that_says(said)


def _is_output(rows: Sequence[Utterance]) -> bool:
    return "segmented" in (rows[0].source.columns or ())


def _least_agreement(rows: Sequence[Utterance]) -> float:
    return LEAST_AGREEMENT_IN_OUTPUT if _is_output(rows) else LEAST_AGREEMENT


def _refuse(rows: Sequence[Utterance], source: str, made: str) -> None:
    if rows:
        raise UserError(
            f"{some([u.origin for u in rows])}: the {made} seem made from the {source}, but here the two "
            f"disagree. To use the {source}, empty the {made} cell or delete that column. "
            f"To keep the {made}, empty the {source} cell or rename that column."
        )
