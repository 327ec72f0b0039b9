"""A translation's words, split as its language is."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import regex

from phonvis.data.text import spelling
from phonvis.data.text.notation import Notation, spoken_brackets
from phonvis.data.text.orthography import is_dotless
from phonvis.data.text.spelling import CHINESE_OR_JAPANESE, OTHER_UNSPACED
from phonvis.errors import UserError

# Also inside a word: Catalan's l·l, and Hebrew's geresh and gershayim.
WORD = regex.compile(r"\w+(?:(?:['\-׳״]|(?<=l)·(?=l)|(?<=\p{Hebrew})\"(?=\p{Hebrew}))\w+)*")
APOSTROPHE = regex.compile(r"(?<=\w)[‘´`′](?=\w)|(?<=\b[cdjlmnst]|qu)ʼ")
INVISIBLE = regex.compile(r"(?![\u200b-\u200d])[\p{Default_Ignorable_Code_Point}ـ]")
# The words that French, Italian, Catalan and Occitan join to one that begins with a vowel.
ELIDED = (
    r"[cçdjlmnstv]|(?:jus|lors|puis|quoi)?qu|(?:d[ae]|ne|su|a|co|que|be)ll|(?:ness|qualc|ciasc|alc)?un"
    r"|quest|quant|tutt|senz|anch|dov|com|cos|sant|grand|buon|mezz|vent|trent|cent|sott|nient|gliel"
)
ELISION = regex.compile(rf"\b(?:{ELIDED})'(?= ?[aeiouyhàâäáæèéêëíìîïóòôöœúùûü])")
ENGLISH_CLITIC = regex.compile(r"\w'(?:s|t|re|ve|ll|d|m)\b")
CATALAN_CLITIC = regex.compile(r"(?<=[aeiouàéèí])('(?:ls?|ns?|m|t|s))\b")
CATALAN_WORD = regex.compile(r"\b(?:amb|els|dels|és|això|aquest\w*|què|però|molt)\b|l·l|[aeiou]'(?:ls?|ns)\b")
SIGNS = regex.compile(f"([{CHINESE_OR_JAPANESE}]+)")
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
UNSPLIT = regex.compile(f"[{OTHER_UNSPACED}]+")
MOST_SIGNS_IN_A_WORD = 6
MOST_LETTERS_IN_A_WORD = 20
LEAST_COMMON_SHARE = 0.02  # Of all words. In real text only a few, such as 的 and 了, are so common.
MOST_TIMES_CHANCE = 3


@dataclass(frozen=True)
class Splitter:
    """Plain values only: they go into checkpoints, so that new text is split as the corpus was."""

    elision: bool = True  # Whether l'eau is two words.
    catalan: bool = False  # Whether porta'l is.
    dotless: bool = False
    japanese: bool = False  # Whether signs with no kana beside them are.
    spaced: bool = False  # Whether the user has put spaces between words, in a script that has none.
    phrases: tuple[str, ...] = ()  # Entries of the Chinese dictionary that are two words here, as "a b".
    spoken: str = ""  # See `Notation`.

    @property
    def notation(self) -> Notation:
        return Notation(spoken=self.spoken, translation=True)

    def words(self, translation: str) -> list[str]:
        """The lower-cased words of a translation that has no notation, in their order."""
        text = _normalise(translation, self.dotless)
        if not text.isascii():
            text = SIGNS.sub(lambda run: f" {' '.join(self._split_signs(run[0]))} ", text)
        if "'" not in text or not self.elision:
            return WORD.findall(text)
        words, done = [], 0
        for elided in ELISION.finditer(text):
            words += [*self._plain_words(text[done : elided.start()]), elided[0]]
            done = elided.end()
        return words + self._plain_words(text[done:])

    def _plain_words(self, text: str) -> list[str]:
        words = WORD.findall(text)
        return [part for w in words for part in CATALAN_CLITIC.split(w) if part] if self.catalan else words

    def _split_signs(self, run: str) -> Iterator[str]:
        if self.spaced and len(run) <= MOST_SIGNS_IN_A_WORD:
            yield run
        elif self.japanese or KANA.search(run):
            yield from _japanese().tokenize(run)
        else:
            parted = _by_spelling(self.phrases)
            yield from (parted.get(word, word) for word in _chinese_words(run))

    def check_script(self, text: str, origin: str) -> None:
        """Refuse a translation that `words` would leave as whole clauses."""
        if text.isascii():
            return
        runs = UNSPLIT.findall(text)
        quoted = 2 * sum(map(len, runs)) <= len(spelling.LETTER.findall(text))  # Within another language.
        if runs and (max(map(len, runs)) > MOST_LETTERS_IN_A_WORD or not (self.spaced or quoted)):
            raise UserError(
                f"{origin}: the translation ({max(runs, key=len):.20}) is in a script with no spaces between "
                "words, which phonvis cannot split. Put a space between its words, or give a concepts column."
            )


def infer(translations: Sequence[str]) -> Splitter:
    spoken = spoken_brackets(translations)
    texts = [Splitter(spoken=spoken).notation.blank(text) for text in translations]
    whole = _normalise("\n".join(texts))
    elided, english = len(ELISION.findall(whole)), len(ENGLISH_CLITIC.findall(whole))
    catalan = len(CATALAN_WORD.findall(whole)) > max(english / 2, len(texts) / 10)
    # In Quechua or Hausa an apostrophe is a letter, and mostly follows others than these.
    letters = len(regex.findall(r"\w'\w", whole)) - elided - english
    splitter = Splitter(
        elision=catalan or (elided >= letters and 10 * elided >= english),
        catalan=catalan,
        dotless=is_dotless("".join(texts)),
        japanese=10 * len(KANA.findall(whole)) > sum(map(len, SIGNS.findall(whole))),
        spaced=bool(spelling.UNSPACED_RUN.search(whole)) and not spelling.lacks_word_spaces(texts),
        spoken=spoken,
    )
    if splitter.spaced or splitter.japanese:
        return splitter
    counts = Counter(word for run in SIGNS.findall(whole) for word in splitter._split_signs(run))
    return replace(splitter, phrases=tuple(sorted(_chance_pairs(counts))))


def _chance_pairs(counts: Counter[str]) -> Iterator[str]:
    """The words that are two of the corpus's commonest, side by side about as often as chance has them."""
    total = counts.total()
    for word, count in counts.items():
        for cut in range(1, len(word)):
            first, second = counts[word[:cut]], counts[word[cut:]]
            expected = (first + count) * (second + count) / total
            common = min(first, second) > max(count, LEAST_COMMON_SHARE * total)
            if common and count <= MOST_TIMES_CHANCE * expected:
                yield f"{word[:cut]} {word[cut:]}"
                break


def _normalise(text: str, dotless: bool = False) -> str:
    if not text.isascii():
        text = INVISIBLE.sub("", text)
    return APOSTROPHE.sub("'", spelling.lower(text, dotless).replace("’", "'"))


@functools.lru_cache(8)
def _by_spelling(phrases: tuple[str, ...]) -> dict[str, str]:
    return {phrase.replace(" ", ""): phrase for phrase in phrases}


def _chinese_words(run: str) -> Iterator[str]:
    """jieba's dictionary is in simplified characters, so traditional ones are cut where those would be."""
    import rjieba

    start = 0
    # Its guesses (hmm) at words that the dictionary lacks join what a translation means apart.
    for word in rjieba.cut("".join(map(_simplified, run)), hmm=False):
        yield run[start : start + len(word)]
        start += len(word)


@functools.cache
def _simplified(character: str) -> str:
    return _simplifier().convert(character)


@functools.cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


@functools.cache
def _japanese() -> Any:
    from janome.tokenizer import Tokenizer

    return Tokenizer(wakati=True)
