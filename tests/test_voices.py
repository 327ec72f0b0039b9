"""eSpeak's output is checked, with the real eSpeak."""

import pytest

from phonvis import UserError
from phonvis.data.text import espeak
from phonvis.data.text.transcriber import Transcriber


def say(voice, *texts, rules=2):
    lines = Transcriber(voice, rules=rules)(texts, [f"line {n}" for n in range(1, len(texts) + 1)])
    return [" | ".join(map(" ".join, words)) for words in lines]


@pytest.mark.parametrize(
    ("voice", "one", "other"),
    [
        ("cmn", "妈", "骂"),
        ("cmn-latn-pinyin", "mā", "mà"),
        ("th", "ข่า", "ข้า"),
        ("my", "ကာ", "ကား"),
        ("shn", "ၼႃႇ", "ၼႃႈ"),
        ("chr-US-Qaaa-x-west", "tsa2la3", "tsa1la4"),
        ("haw", "aʻole", "aole"),
        ("gn", "so'o", "soo"),
        ("om", "ba'e", "bae"),
        ("tn", "bóna", "bona"),
    ],
)
def test_a_voice_that_gives_two_words_the_same_phones_is_refused(voice, one, other):
    first, second = (espeak.NOT_PHONES.sub("", espeak.raw_phones(word, voice)) for word in (one, other))
    assert first == second
    with pytest.raises(UserError, match=r"tone|glottal stop"):
        say(voice, one, other)


@pytest.mark.parametrize(
    ("voice", "texts", "message"),
    [
        ("ja", ["いぬが はしる", "ねこ が 走る よ ね"], r"^line 2: .*\(走\).* kana"),
        ("ja", ["inu ga hashiru"], "line 1: .* would name letters"),
        ("ja", ["いぬ と ねこ と きぁき"], "would name letters"),
        ("sw", ["ŋombe ɓata"], "cannot read"),
        ("hak", ["狗"], "would name letters"),
        ("en-gb", ["a dog runs", "собака бежит"], "^line 2: .* would name letters"),
        ("en-gb", ["ðə dɒɡ ɪz ɪn"], "would name letters"),
        ("en-gb", ["người việt ở chợ"], "another language's"),
        ("en-gb", ["mbwa na mbweha na mbwembwe"], "spells words out"),
        ("ru", ["қазақ тілі қиын"], "would name letters"),
        ("ru", ["собака бежит по полю"] * 9 + ["the dog runs"], "^line 10: .* another language's"),
        ("hi", ["কুকুর দৌড়ায়"], "would name letters"),
        ("fr-fr", ["the dog is running"], "another language's"),
        ("ar", ["يَرْكُضُ الكَلْبُ", "الكلب يركض"], "^line 2: .* drops the vowels"),
        ("he", ["הכלב רץ"], "drops the vowels"),
        ("kok", ["कुत्ता"], "names of vowel signs"),
        ("fo", ["hundur"], "no dictionary"),
        ("sw", ["ng'ombe"], "spells out"),
    ],
)
def test_what_is_no_transcription_is_refused_by_row(voice, texts, message):
    with pytest.raises(UserError, match=message):
        say(voice, *texts)


@pytest.mark.parametrize(
    ("voice", "text"),
    [
        ("en-gb", "A naïve café (with 2 TVs) sells a dog's jalapeño"),
        ("de", "Ein Mädchen (7) im T-Shirt spielt Fußball"),
        ("ru", "собака смотрит youtube"),
        ("ja", "ソファで コーヒーを のむ"),
        ("az", "gələn oğlan"),
        ("fa", "سگ می\u200cدود"),
    ],
)
def test_loanwords_digits_and_parentheses_are_read_as_ever(voice, text):
    assert say(voice, text) == say(voice, text, rules=1)


@pytest.mark.parametrize(
    ("voice", "plain", "text"),
    [
        ("de", "Der Hund läuft über die Wiese", "Das Team spielt Baseball mit dem Baby"),
        ("en-gb", "A dog runs over the grass", "A sign says 東京 and 大阪 in red"),
    ],
)
def test_a_sentence_alone_is_read_as_it_is_in_a_corpus(voice, plain, text):
    assert say(voice, text) == say(voice, text, *[plain] * 10)[:1]


def test_a_loanword_is_never_read_as_letter_names(caplog):
    assert say("en-gb", "a man eats phở 🍜", "a sign says 犬") == say(
        "en-gb", "a man eats pho", "a sign says"
    )
    assert "left out: 犬 (line 2)" in caplog.text


@pytest.mark.parametrize(
    ("voice", "words"),
    [
        ("yue", "詩 史 試 時 市 是"),
        ("hak", "si1 si2 si3 si4"),
        ("vi", "ma mà má mả mã mạ"),
        ("ko", "발 빨 살 쌀"),
    ],
)
def test_tones_and_tense_consonants_are_kept_apart(voice, words):
    assert len(set(say(voice, *words.split()))) == len(words.split())


def test_joiners_and_other_apostrophes_change_nothing():
    assert say("hi", "क्\u200dषमा") == say("hi", "क्षमा")
    assert say("en-gb", "the dogʼs ball") == say("en-gb", "the dog's ball")


def test_a_doubled_arabic_consonant_keeps_its_vowel():
    assert "a r s a" in say("ar", "الدَّرْسَ")[0]
