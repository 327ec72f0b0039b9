"""What eSpeak's voices cannot read. They never say so: they name letters, switch language or drop sounds."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import ascii_lowercase

import regex

from phonvis.data.cache import cached, digest
from phonvis.data.text.espeak import check_voice_exists, espeak_version, has_dictionary, raw_phones
from phonvis.errors import UserError, some

log = logging.getLogger(__name__)

USE_LETTERS = "Use data.language=letters, or give a phones column."
OR_LETTERS = "Or use data.language=letters, or give a phones column."
USE_PINYIN = "Write the text in pinyin and use data.language=letters, or give a phones column."
# These are eSpeak NG 1.52's faults, each of which tests/test_voices.py shows.
UNUSABLE = {
    "cmn": f"gives tones 1 and 4 the same symbol. {USE_PINYIN}",
    "th": f"drops vowels, and their tones with them. {USE_LETTERS}",
    "my": f"drops vowels, and their tones with them. {USE_LETTERS}",
    "shn": f"merges five of the six tones. {USE_LETTERS}",
    "chr": f"merges the tones, and cannot read the syllabary. {USE_LETTERS}",
    "he": f"drops the vowels, and spells out words that have vowel points. {USE_LETTERS}",
    "kok": f"reads out the names of vowel signs. {USE_LETTERS}",
}
GLOTTAL_STOP = (r"['ʻʼ‘ꞌ][aeiouyāēīōūãẽĩõũỹáéíóúý]", "drops the glottal stop")
MISREAD = {
    "haw": GLOTTAL_STOP,
    "gn": GLOTTAL_STOP,
    "om": (r"\w['ʼ]\w", "drops the glottal stop"),
    "sw": (r"\bng'", "spells out the ng' that begins a word"),
    "tn": (r"[áéíóúàèìòù]", "drops tone marks"),
}
# The script of each voice that does not read Latin letters, and a syllable in it.
SCRIPTS = {
    ("Arabic", "با"): "ar fa sd ug ur",
    ("Armenian", "բա"): "hy hyw",
    ("Bengali", "বা"): "as bn bpy",
    ("Cyrillic", "ба"): "ba be bg bs cv kk ky mk nog ru sr tt uk uz",
    ("Devanagari", "बा"): "hi mr ne",
    ("Ethiopic", "ባ"): "am ti",
    ("Georgian", "ბა"): "ka",
    ("Greek", "βα"): "el grc",
    ("Gujarati", "બા"): "gu",
    ("Gurmukhi", "ਬਾ"): "pa",
    ("Han", ""): "yue",
    ("Hangul", "바"): "ko",
    ("Hiragana", "き"): "ja",
    ("Katakana", "キ"): "ja",
    ("Kannada", "ಬಾ"): "kn",
    ("Malayalam", "ബാ"): "ml",
    ("Oriya", "ବା"): "or",
    ("Shavian", "𐑚𐑨"): "en-shaw",
    ("Sinhala", "බා"): "si",
    ("Tamil", "பா"): "ta",
    ("Telugu", "బా"): "te",
}
ALSO_LATIN = ("bs", "sr", "ug", "uz", "en-shaw", "fa-latn")
LETTER = regex.compile(r"(?![ーـʻµ])\p{L}")
PHONETIC_LETTER = regex.compile(r"[ŋ\u0180-\u019f\u01b1-\u01c3\u0250-\u02af]")
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
# eSpeak ends a word at a joiner, which is right only where joiners are part of the spelling.
INVISIBLE = regex.compile(r"(?!\u200b|(?<=[\p{Arabic}\p{Malayalam}\p{Sinhala}])[\u200c\u200d])\p{Cf}")
WORD = regex.compile(r"[\p{L}\p{M}]+")
PICTOGRAPH = regex.compile(r"[\p{Emoji_Presentation}\u2600-\u27bf\ufe0f]")
ARABIC_LETTER = regex.compile(r"(?![اويىآ])(?=\p{Arabic})\p{L}")
ARABIC_VOWEL = regex.compile(r"[\u064b-\u0650\u0652]")
VOWEL_THEN_SHADDA = regex.compile(r"([\u064b-\u0650])\u0651")
SWITCH = regex.compile(r"\([\w-]+\)")
MOST_PHONES_OF_A_LETTER = 4
MOST_UNREADABLE_SHARE = 0.05  # Of the corpus's words. Fewer are quotations from another language.
MOST_FOREIGN_SHARE = 0.25
MOST_SPELLED_SHARE = 0.1
MOST_FAULTY_SHARE_OF_A_ROW = 0.7
FEWEST_FOREIGN_WORDS = 3  # Fewer are loanwords, whatever their share.
ROWS_SAMPLED = 2000


def readable(texts: Sequence[str], origins: Sequence[str], voice: str) -> list[str]:
    """Normalised texts as the voice is to be given them, unless it would not transcribe them."""
    check_voice_exists(voice)
    language = voice.lower().split("-")[0]
    if language in UNUSABLE or not has_dictionary(voice):
        fault = UNUSABLE.get(language, f"has no dictionary in this build of eSpeak. {USE_LETTERS}")
        raise UserError(f"data.language={voice}: this voice {fault}")
    if language in MISREAD:
        pattern, fault = MISREAD[language]
        misread = [at for at, text in enumerate(texts) if regex.search(pattern, text)]
        _refuse(misread, origins, voice, fault, USE_LETTERS)
    if language == "ar":
        bare = [at for at, text in enumerate(texts) if _lacks_vowels(text)]
        _refuse(bare, origins, voice, "drops the vowels that are not written", f"Add them. {OR_LETTERS}")

    mended = _without_named_letters(texts, origins, voice)

    def check(path: Path) -> None:
        _check_language(texts, origins, voice)
        path.touch()

    if len(texts) > ROWS_SAMPLED:
        cached(f"phones/{digest([voice, espeak_version(), *texts])}.checked", check)
    else:
        _check_language(texts, origins, voice)
    return mended


def mend(text: str, voice: str) -> str:
    """A loanword loses the accents that the voice would name, and a word that it cannot read is left out."""
    if text.isascii() and _reads_latin(voice):
        return text
    text = WORD.sub(lambda word: _mend_word(word[0], voice), _tidy(text))
    return VOWEL_THEN_SHADDA.sub("\u0651\\1", text)  # In Unicode's own order, eSpeak loses the vowel.


def _tidy(text: str) -> str:
    """Without what eSpeak would name, and is no letter."""
    return INVISIBLE.sub("", PICTOGRAPH.sub(" ", text)).replace("ʼ", "'")


def _without_named_letters(texts: Sequence[str], origins: Sequence[str], voice: str) -> list[str]:
    mended = [mend(text, voice) for text in texts]
    lost = {
        at: [word for word in WORD.findall(_tidy(text)) if not _mend_word(word, voice)]
        for at, text in enumerate(texts)
        if text != mended[at]
    }
    if not (lost := {at: words for at, words in lost.items() if words}):
        return mended
    words = [word for row in lost.values() for word in row]
    total = sum(text.count(" ") + 1 for text in texts)
    rows = [at for at, row in lost.items() if 2 * len(row) >= len(WORD.findall(texts[at]))]
    # In these, Chinese characters are no quotation, and one run of letters may be a whole clause.
    strict = voice.lower() in ("ja", "ko", "yue")
    if strict or (len(texts) > 1 and len(words) > max(1, MOST_UNREADABLE_SHARE * total)):
        rows = list(lost)
    letters = dict.fromkeys(c for at in rows for word in lost[at] for c in word if not _reads(c, voice))
    advice = "Write them in kana, or give a phones column." if voice.lower() == "ja" else None
    _refuse(
        rows,
        origins,
        voice,
        f"would name letters that it cannot read ({some(list(letters) or words, 8)})",
        advice,
    )
    log.warning(
        f"{len(words):,} words in letters that the voice {voice} cannot read are left out: {some(words)} "
        f"({some([origins[at] for at in lost], 3)})."
    )
    return mended


@cache
def _mend_word(word: str, voice: str) -> str:
    """Nothing, if the voice cannot read it."""
    if voice.lower() == "ja" and SWITCH.search(raw_phones(word, voice)):
        return ""  # A small kana is read after some kana, and named after others.
    pieces = []
    for letter in word:
        if not _reads(letter, voice):
            letter = unicodedata.normalize("NFD", letter.replace("ı", "i").replace("đ", "d"))[0]
            if not (letter.isascii() and _reads(letter, voice)):
                return ""
        pieces.append(letter)
    return "".join(pieces)


@cache
def _reads(letter: str, voice: str) -> bool:
    """Whether the voice takes a letter for a sound. Between two syllables, a name shows by its length."""
    if not LETTER.match(letter):
        return True
    if letter.isascii():  # The other voices switch to English for these, but Japanese spells them out.
        return voice.lower() != "ja"
    if KANA.match(letter):
        return voice.lower() == "ja"
    scripts = _scripts(voice) | ({"Latin": "ba"} if _reads_latin(voice) else {})
    syllable = next((s for name, s in scripts.items() if regex.match(rf"\p{{{name}}}", letter)), None)
    if syllable is None:
        return False
    spoken = raw_phones(syllable + letter + syllable, voice)
    if PHONETIC_LETTER.match(letter) and any(
        spoken == raw_phones(f"ba{c}ba", voice) for c in ascii_lowercase
    ):
        return False  # It takes ŋ for n, or ɓ for b.
    added = _phone_count(spoken) - _phone_count(raw_phones(2 * syllable, voice))
    return added <= MOST_PHONES_OF_A_LETTER and not (SWITCH.search(spoken) and not _reads_latin(voice))


def _check_language(texts: Sequence[str], origins: Sequence[str], voice: str) -> None:
    """Refuse text of another language, which the voice switches for, spells out, or cannot accent."""
    step = max(1, len(texts) // ROWS_SAMPLED)
    english = voice.lower().startswith("en")  # It switches only for other scripts.
    rows = {at: WORD.findall(_tidy(texts[at])) for at in range(0, len(texts), step if english else 1)}
    counts = Counter(word for words in rows.values() for word in words)
    spoken = {word: raw_phones(word, voice) for word in counts if _mend_word(word, voice) == word}
    foreign = {w for w in counts if (SWITCH.search(spoken[w]) if w in spoken else _mend_word(w, voice))}
    spelled = {word for word in spoken if _is_spelled(word, spoken[word], voice)}

    # A sentence alone is judged as one row of a corpus would be.
    most_foreign = MOST_FOREIGN_SHARE if len(texts) > 1 else MOST_FAULTY_SHARE_OF_A_ROW
    for kind, most, fault in (
        (foreign, most_foreign, "takes words for another language's"),
        (spelled, MOST_SPELLED_SHARE, "spells words out"),
    ):
        found = {at: sum(word in kind for word in words) for at, words in rows.items()}
        if sum(found.values()) >= max(FEWEST_FOREIGN_WORDS, most * counts.total()):
            faulty = [at for at, count in found.items() if count]
        else:
            many = (at for at, count in found.items() if count >= FEWEST_FOREIGN_WORDS)
            faulty = [at for at in many if found[at] >= MOST_FAULTY_SHARE_OF_A_ROW * len(rows[at])]
        if not _reads_latin(voice) and kind is foreign and len(texts) > 1:
            faulty = sorted({*faulty, *(at for at, count in found.items() if 1 < count == len(rows[at]))})
        examples = list(dict.fromkeys(word for at in faulty[:5] for word in rows[at] if word in kind))
        _refuse(faulty, origins, voice, f"{fault} ({some(examples)})")


def _is_spelled(word: str, spoken: str, voice: str) -> bool:
    """Whether it starts with the names of two consonants. An abbreviation such as tv is meant to."""
    if len(word) < 4 or not regex.match(r"[b-df-hj-np-tv-xz]{2}.*[aeiou]", word):
        return False
    names = _bare(raw_phones(word[0], voice) + raw_phones(word[1], voice))
    return len(names) >= 4 and _bare(spoken).startswith(names)


def _lacks_vowels(text: str) -> bool:
    return 2 * len(ARABIC_VOWEL.findall(text)) < len(ARABIC_LETTER.findall(text))


@cache
def _scripts(voice: str) -> dict[str, str]:
    names = {voice.lower(), voice.lower().split("-")[0]}
    return {script: syllable for (script, syllable), voices in SCRIPTS.items() if names & set(voices.split())}


@cache
def _reads_latin(voice: str) -> bool:
    return voice.lower() in ALSO_LATIN or not _scripts(voice)


def _phone_count(spoken: str) -> int:
    return len(SWITCH.sub("", spoken).replace("_", " ").split())


def _bare(spoken: str) -> str:
    return regex.sub(r"[_ ˈˌː]", "", spoken)


def _refuse(
    rows: Sequence[int], origins: Sequence[str], voice: str, fault: str, advice: str | None = None
) -> None:
    if rows:
        where = some([origins[at] for at in rows], 3)
        advice = advice or f"Correct the text, or choose its own language's voice. {OR_LETTERS}"
        raise UserError(f"{where}: the voice {voice} {fault}. {advice}")
