"""What a tier's name says of it."""

import re
from enum import Enum, auto
from functools import cache

import regex
from anyascii import anyascii


class Kind(Enum):
    TEXT = auto()
    SENTENCE = auto()  # The text, unless a tier says more plainly that it is.
    WORDS = auto()
    PHONES = auto()
    TRANSLATION = auto()
    LITERAL = auto()  # A translation, unless there is a free one.
    LANGUAGE = auto()  # Named for a language that is often translated into.
    GLOSS = auto()
    OTHER = auto()  # Known to be neither text nor translation.
    UNKNOWN = auto()


LANGUAGES = {
    "en": "english|eng|anglais|ingles",
    "fr": "french|fra|fre|francais",
    "es": "spanish|spa|espanol|castellano",
    "pt": "portuguese|por|portugues",
    "de": "german|deu|deutsch",
    "ru": "russian|rus",
    "id": "indonesian|ind|indonesia",
    "ms": "malay",
    "zh": "chinese|mandarin|cmn",
    "tpi": "pisin|tokpisin",
    "bi": "bislama",
    "sw": "swahili",
    "ne": "nepali|nep",
    "hi": "hindi",
    "ar": "arabic",
}
# Patterns for one word of a name, in plain lower-case letters. A name is of the first kind that fits.
WORDS_OF_KIND = (
    (Kind.OTHER, r"ref|reference|segnum|notes?|notas?|nt|nb|comm?ent[a-z]*|kommentar|cmt|com|remarks?|title"),
    (Kind.OTHER, r"morph[a-z]*|mb|mph|pos|ps|msa|cf|hn|lemmas?|syll[a-z]*|graid|refind|punct"),
    (Kind.LITERAL, r"lit|literal|lt"),
    (Kind.TRANSLATION, r"ft[a-z]{0,3}|free|transl[a-z]*|trad|tradu[a-z]+|ubersetzung|perevod|terjemahan"),
    (Kind.GLOSS, r"gloss[a-z]*|gls|gl|ge|gn|glosas?|gloses?|meaning"),
    (Kind.PHONES, r"phones?|phonemes?|phn|mau"),
    (Kind.WORDS, r"words?|wd|wrd|mots?|palabras?|tokens?"),
    (Kind.TEXT, r"tx|txt|text[eo]?|tekst?|trans[ck]ri[a-z]+|trs|orth?|orth?o[a-z]*|vernacular|baseline"),
    (Kind.OTHER, r"tones?|pitch|gest[a-z]*|gaze|noises?|events?|silences|date|dt|sound|wav|aud|audio"),
    (Kind.SENTENCE, r"phrases?|sentences?|utterances?|utt|speech|frases?|ipa|phonetic|phonemic"),
)
# Toolbox's markers, which also name the tiers of ELAN files that were made from its texts.
WHOLE_NAMES = {
    Kind.TEXT: r"t",
    Kind.TRANSLATION: r"f[a-z]?|l|e|tf[a-z]?|tl|(phrase )?gls",
    Kind.GLOSS: r"g",
    Kind.OTHER: r"m|p|mr|au|(.* )?(?<!ft )(?<!translation )id|speaker|participant",
}
# A name's words, also where they are joined as in freeTranslation or tx2.
WORD = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\d+")
# What passes between ELAN and FLEx is named SPEAKER_level-item-language.
FLEX_ITEM = "txt|gls|lit|note|segnum|pos|msa|cf|hn|punct"
FLEX_SPEAKER = re.compile(rf"(.+?)_((?:phrase|word|morph|paragraph)(?:-.*)?|[^\W_]+-(?:{FLEX_ITEM})-.+)")
FLEX_LANGUAGE = re.compile(rf"((?:.*?-)??(?:{FLEX_ITEM}))-([a-z]{{2,3}}(?:-[\w-]+)?)")
NOBODY = ("", "***", "unknown")


@cache
def words_of(name: str) -> tuple[str, ...]:
    return tuple(anyascii(word).lower() for word in WORD.findall(name))


@cache
def kind_of(role: str) -> Kind:
    flex = FLEX_LANGUAGE.fullmatch(role)
    words = words_of(flex[1] if flex else role)  # A language's code may be any word, such as "pos".
    is_initials = role.isupper() and len(role) <= 2 and role != "ID"  # As F and M are, for two speakers.
    for kind, pattern in WHOLE_NAMES.items():
        if not is_initials and re.fullmatch(pattern, " ".join(words)):
            return kind
    for kind, pattern in WORDS_OF_KIND:
        if any(re.fullmatch(pattern, word) for word in words):
            return kind
    return Kind.LANGUAGE if language_in(role) else Kind.UNKNOWN


def language_in(role: str) -> str | None:
    """The code of a language that the name has as a word."""
    if (flex := FLEX_LANGUAGE.fullmatch(role)) and flex[1].endswith(("gls", "lit")):
        return flex[2]
    for code, spellings in LANGUAGES.items():
        if any(re.fullmatch(f"{code}|{spellings}", word) for word in words_of(role)):
            return code
    return None


def split_speaker(name: str, participant: str = "") -> tuple[str, str]:
    """The role and the speaker, from tx@Ann, A_phrase-gls-en, Ann - words, or by the participant's name."""
    participant = "" if participant.lower() in NOBODY else participant
    role, speaker = name, ""
    if "@" in name[1:]:
        role, _, speaker = name.rpartition("@")
    elif flex := FLEX_SPEAKER.fullmatch(name):
        speaker, role = flex.groups()
    elif participant:
        role = re.sub(rf"(?i)^{re.escape(participant)}[\W_]+|[\W_]+{re.escape(participant)}\W?$", "", name)
    elif " - " in name and kind_of(name.partition(" - ")[0]) is Kind.UNKNOWN:
        speaker, _, role = name.partition(" - ")
    return role or name, participant or ("" if speaker.lower() in NOBODY else speaker)


def unexplained(name: str) -> str:
    """The part of a name that says nothing of its kind. Among tiers that take turns, that is the speaker."""
    words = WORD.findall(name)
    rest = [word for word in words if len(word) == 1 or kind_of(word) is Kind.UNKNOWN]
    return name if rest == words else " ".join(rest)
