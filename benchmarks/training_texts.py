"""Texts with known word boundaries, on which the segmenter's networks are trained.

A text is a list of rows, a row a list of words, and a word a tuple of symbols. Each is drawn at random in
size, style and spelling, so that the networks meet many more kinds of corpus than there are languages.
"""

import gettext
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

import regex

Word = tuple[str, ...]
Rows = list[list[Word]]

# How many texts are drawn from each language. Those that are least like the others get more.
LANGUAGES = {
    **dict.fromkeys(["bg", "ca", "cs", "el", "eo", "es", "eu", "ga", "lt", "pl", "pt", "ru", "sk", "sv"], 2),
    **dict.fromkeys(["af", "da", "fr", "it", "ko", "la"], 3),
    **dict.fromkeys(["et", "fi", "gd", "hu", "id", "tr", "vi"], 6),
}
# These have many suffixes. Read backwards, they stand in for languages with many prefixes.
SUFFIXING = ("et", "eu", "fi", "hu", "id", "ko", "la", "tr")
# Captions are made in the words of these.
CAPTIONED = ("af", "bg", "ca", "da", "es", "fr", "gd", "id", "it", "pt", "sv", "vi")
# Class prefixes are added to the words of these, but for this many of the most frequent.
PREFIXED = ("ca", "da", "es", "et", "fr", "gd", "id", "it", "pt", "vi")
FUNCTION_WORDS = 20
WEAK_VOWEL = "ə"
LONGEST_CHATTER = 15
INVENTED_TEXTS = 60
FEWEST_PHONES = 1_500
MOST_PHONES = 300_000
# Rows end at sentences, at clauses, or only where a speaker's turn does.
SENTENCE_END = r"[.!?…]+\s"
CLAUSE_END = r"[.!?…,;:]+\s"
ROW_ENDS = (SENTENCE_END, SENTENCE_END, CLAUSE_END, CLAUSE_END, r"\n")


def draw_texts(locales: Path) -> Iterator[tuple[str, Rows]]:
    """Each text's kind and rows. `locales` holds gettext catalogues as LANGUAGE/LC_MESSAGES/*.mo."""
    yield from real_texts(locales, Random(0))
    yield from repetitive_texts(locales, Random(1))
    yield from phonetic_captions(locales, Random(3))
    random = Random(2)
    for _ in range(INVENTED_TEXTS):
        yield "invented", _invent(random)
    yield from prefixed_texts(locales, Random(4))


def real_texts(locales: Path, random: Random) -> Iterator[tuple[str, Rows]]:
    for language, n_texts in LANGUAGES.items():
        messages = _messages(locales / language)
        for _ in range(n_texts):
            row_end = random.choice(ROW_ENDS)
            shuffled = random.sample(messages, len(messages))
            rows = [_words(row) for message in shuffled for row in regex.split(row_end, message)]
            yield "real", _vary(_shorten(rows, random), 0.4 if language in SUFFIXING else 0.05, random)


def repetitive_texts(locales: Path, random: Random) -> Iterator[tuple[str, Rows]]:
    """Talk to children and captions repeat themselves far more than stories do. These imitate them."""
    for language in LANGUAGES:
        messages = _messages(locales / language)
        clauses = [_words(clause) for message in messages for clause in regex.split(CLAUSE_END, message)]
        yield "chatter", _vary(_chatter(clauses, random), 0.05, random)
        if language in CAPTIONED:
            yield "captions", _vary(_captions(clauses, random), 0.2, random)


def phonetic_captions(locales: Path, random: Random) -> Iterator[tuple[str, Rows]]:
    """Captions as phones: shorter words, set phrases, and an article that is one weak vowel."""
    for language in CAPTIONED:
        captions = _captions([_words(message) for message in _messages(locales / language)], random, 2500)
        counts = Counter(word for row in captions for word in row)
        pairs = Counter(pair for word in counts for pair in pairwise(word))
        joined = {pair for pair, _ in pairs.most_common(random.choice([10, 30, 60]))}
        spelling = {word: _join_pairs(word, joined) for word in counts}
        for word in random.sample(list(counts), int(len(counts) * random.uniform(0, 0.06))):
            spelling[word] = (WEAK_VOWEL, *spelling[word])
        article, _ = counts.most_common(1)[0]
        spelling[article] = (WEAK_VOWEL,)
        endings = [row[-random.randint(2, 4) :] for row in captions[:200]]
        weights = list(accumulate(1 / rank for rank in range(2, len(endings) + 2)))
        rows = [row[:8] + random.choices(endings, cum_weights=weights)[0] for row in captions]
        yield "captions", [[spelling[word] for word in row] for row in rows]


def prefixed_texts(locales: Path, random: Random) -> Iterator[tuple[str, Rows]]:
    """Most words get the prefix of a class, in the singular or the plural, as in a Bantu language."""
    for language in PREFIXED:
        messages = _messages(locales / language)
        rows = [_words(row) for message in messages for row in regex.split(CLAUSE_END, message)]
        rows = [row for row in rows if row][: random.choice([2000, 4000])]
        ranked = [word for word, _ in Counter(word for row in rows for word in row).most_common()]
        pairs = Counter(pair for word in ranked for pair in pairwise(word))
        joined = {pair for pair, _ in pairs.most_common(random.choice([0, 10, 30]))}
        prefixes = [*zip("aeio"), *((random.choice("bmlk"), vowel) for vowel in "aiou")]
        classes = [random.choices(prefixes, [4, 4, 4, 4, 1, 1, 1, 1], k=2) for _ in range(6)]
        forms = {}
        for rank, word in enumerate(ranked):
            stem = _join_pairs(word, joined)[: random.randint(3, 6)]
            has_class = rank > FUNCTION_WORDS and random.random() < 0.7
            singular, plural = random.choice(classes) if has_class else ((), ())
            forms[word] = [singular + stem, plural + stem]
        yield "prefixed", [[random.choices(forms[word], [3, 1])[0] for word in row] for row in rows]


def _messages(folder: Path) -> list[str]:
    """The translations, less short labels, markup and variables."""
    found = []
    for path in sorted(folder.glob("LC_MESSAGES/*.mo")):
        with path.open("rb") as file:
            catalogue = gettext.GNUTranslations(file)._catalog  # type: ignore[attr-defined]
        found += [text for source, text in catalogue.items() if isinstance(source, str) and len(source) > 30]
    return [regex.sub(r"<[^>]*>|\$\S+", "", text) for text in found]


def _words(text: str) -> list[Word]:
    """Decomposed, so that Hangul comes apart into letters. Marks stay on their letter."""
    words = unicodedata.normalize("NFD", text.lower()).split()
    return [letters for word in words if (letters := tuple(regex.findall(r"\p{L}\p{M}*", word)))]


def _shorten(rows: Rows, random: Random) -> Rows:
    # The square root favours large texts, which are the usual case.
    size = FEWEST_PHONES * (MOST_PHONES / FEWEST_PHONES) ** math.sqrt(random.random())
    totals = accumulate(sum(map(len, row)) for row in rows)
    return [row for row, total in zip(rows, totals, strict=True) if row and total <= size]


def _captions(rows: Rows, random: Random, n_rows: int | None = None) -> Rows:
    """Noun phrases, verbs and prepositions, in a language's words. Each word has its favourite neighbours."""
    ranked = [word for word, _ in Counter(word for row in rows for word in row).most_common(4000)]
    short = [word for word in ranked if len(word) <= 4]
    articles, prepositions = sorted(short[:5], key=len), short[5:25]
    content = sorted(ranked[25:], key=lambda word: random.random() * len(word) ** 3)
    nouns, adjectives, verbs = content[::2], content[1::8], content[3::4]
    plural, *tenses = (random.choice(content)[-length:] for length in (1, 2, 2))
    favourites: dict[Word, list[Word]] = {}

    def frequent(words: list[Word]) -> Word:
        return words[int((len(words) + 1) ** random.random() ** 1.3) - 1]

    def beside(word: Word, words: list[Word]) -> Word:
        """Often one that has stood beside this word before."""
        before = favourites.setdefault(word + words[0], [])
        before.append(
            random.choice(before)
            if random.random() * (len(before) + 8) > 8 + len(before) / 3
            else frequent(words)
        )
        return before[-1]

    def noun_phrase(noun: Word) -> list[Word]:
        modifiers = [
            beside(noun, random.choice([adjectives, adjectives, nouns]))
            for _ in range(random.choice([0, 0, 1, 1, 2]))
        ]
        if random.random() < 0.2:
            return [*modifiers, noun + plural]
        return [articles[0] if random.random() < 0.55 else frequent(articles), *modifiers, noun]

    def caption() -> list[Word]:
        head = frequent(nouns[:30])
        words = noun_phrase(head)
        for place in range(random.randint(1, 3)):
            if place == 0 or random.random() < 0.2:
                head = beside(head, verbs)
                words.append(head + random.choice([plural, *tenses]))
            if random.random() < 0.8:
                head = beside(head, prepositions)
                words.append(head)
            head = beside(head, nouns)
            words += noun_phrase(head)
        return words

    return [caption() for _ in range(n_rows or random.choice([500, 1500, 3000, 5000]))]


def _chatter(rows: Rows, random: Random) -> Rows:
    """Short, repetitive rows with few distinct words, as in talk to children: a chain over frequent pairs."""
    counts = Counter(word for row in rows for word in row)
    edge: Word = ()
    frequent = {edge, *(word for word, _ in counts.most_common(random.choice([500, 1000, 2000, 4000])))}
    following: dict[Word, Counter[Word]] = {}
    for row in rows:
        for word, next_word in pairwise([edge, *row, edge]):
            if next_word in frequent:
                following.setdefault(word, Counter())[next_word] += 1
    sharpness, readiness_to_end = random.uniform(1.0, 1.5), random.uniform(1.5, 4)
    weights = {
        word: list(
            accumulate(n**sharpness * (readiness_to_end if w == edge else 1) for w, n in after.items())
        )
        for word, after in following.items()
    }
    choices = {word: list(after) for word, after in following.items()}
    made = []
    for _ in range(random.choice([1000, 3000, 6000, 9000])):
        row, word = [], edge
        while word in choices and len(row) < LONGEST_CHATTER:
            (word,) = random.choices(choices[word], cum_weights=weights[word])
            if word == edge:
                made.append(row)
                break
            row.append(word)
    return [row for row in made if row]


def _vary(rows: Rows, reversed_share: float, random: Random) -> Rows:
    """Perhaps respell the text, add a recogniser's errors, or reverse it to make suffixes prefixes."""
    words = sorted({word for row in rows for word in row})
    letters = sorted({letter for word in words for letter in word})
    spelling = {word: word for word in words}
    choice = random.random()
    if choice < 0.15:  # Some letters become two, so words grow.
        doubled = {letter: (letter, random.choice(letters)) for letter in letters if random.random() < 0.3}
        spelling = {word: sum((doubled.get(letter, (letter,)) for letter in word), ()) for word in words}
    elif choice < 0.4:  # Frequent pairs become one symbol, as in phones or a syllabary.
        pairs = Counter(pair for word in words for pair in pairwise(word))
        joined = {pair for pair, _ in pairs.most_common(random.choice([10, 20, 40, 300]))}
        spelling = {word: _join_pairs(word, joined) for word in words}
    rows = [[spelling[word] for word in row] for row in rows]

    if random.random() < 0.15:
        rate = random.uniform(0.02, 0.2)
        heard = [letter for row in rows for word in row for letter in word]
        rows = [[_mishear(word, heard, rate, random) for word in row] for row in rows]
    if random.random() < reversed_share:
        rows = [[word[::-1] for word in reversed(row)] for row in rows]
    return rows


def _join_pairs(word: Word, pairs: set[tuple[str, str]]) -> Word:
    symbols: list[str] = []
    for letter in word:
        if symbols and (symbols[-1], letter) in pairs:
            symbols[-1] += letter
        else:
            symbols.append(letter)
    return tuple(symbols)


def _mishear(word: Word, heard: list[str], rate: float, random: Random) -> Word:
    kept = [letter for letter in word if random.random() > rate / 3] or word
    return tuple(random.choice(heard) if random.random() < rate * 2 / 3 else letter for letter in kept)


def _invent(random: Random) -> Rows:
    """Random words in random order, with or without syllables, suffixes and a large inventory."""
    consonants = [f"c{i}" for i in range(random.choice([6, 10, 14, 20, 30, 70, 3000]))]
    vowels = [f"v{i}" for i in range(random.randint(3, 7))]
    syllable = [consonants, vowels] if len(consonants) < 70 and random.random() < 0.7 else [consonants]

    def spell(n_syllables: int) -> Word:
        return tuple(random.choice(kind) for _ in range(n_syllables) for kind in syllable)

    def draw(words: list[Word], skew: int) -> Iterator[Word]:
        weights = list(accumulate((rank + 2) ** -skew for rank in range(len(words))))
        while True:
            yield random.choices(words, cum_weights=weights)[0]

    per_pair = 2 // len(syllable)  # syllables in two phones
    n_rows = random.choice([30, 100, 300, 1000, 2000])
    n_stems = 6 + int(n_rows * random.choice([0.02, 0.05, 0.15, 0.4, 0.8]))
    shortest = random.randint(per_pair, 4 * per_pair) if len(consonants) < 3000 else random.randint(1, 2)
    longest = shortest + random.randint(0, 3)
    slots = []
    if random.random() < 0.2:
        shortest, longest = 2 * per_pair, 3 * per_pair
        for _ in range(random.randint(1, 3)):
            slots.append(draw([spell(per_pair) for _ in range(random.randint(3, 8))], 1))
    stems = draw([spell(random.randint(shortest, longest)) for _ in range(n_stems)], random.choice([0, 1, 1]))
    filled = random.uniform(0.5, 1)
    fewest = random.randint(1, 5)
    most = fewest + random.randint(0 if fewest > 1 else 2, 6)

    def inflect(stem: Word) -> Word:
        return sum((next(slot) for slot in slots if random.random() < filled), stem)

    return [[inflect(next(stems)) for _ in range(random.randint(fewest, most))] for _ in range(n_rows)]
