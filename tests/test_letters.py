"""Letters come out as their writers mean, and each phone knows its place in the text."""

import io
from dataclasses import asdict

import pytest
import torch
from corpora import load, write_table
from hypothesis import given
from hypothesis import strategies as st

from phonvis.data.schema import Needs
from phonvis.data.segments import spans, spell
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Source, Utterance


def corpus(texts):
    return [Utterance(str(n), Source(f"line {n}", text=text)) for n, text in enumerate(texts)]


def read(*texts, inventory="", language="letters"):
    utterances = corpus(texts)
    transcriber = Transcriber(language, tuple(inventory.split())).fit(utterances)
    transcriber.transcribe(utterances)
    transcriber.locate(utterances)
    return utterances


def say(*texts, inventory=""):
    return [spell(u.phones, u.reference.word_ends) for u in read(*texts, inventory=inventory)]


def written_words(u):
    return [u.spelling(start, end) for start, end in spans(u.reference.word_ends or (len(u.phones),))]


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("k’et’u ket'u ketu q’ˤuƛ’.", "kʼ e tʼ u | k e tʼ u | k e t u | qʼˤ u ƛʼ"),
        ("‘k’et’ ɣoƛ’o,’ dia", "kʼ e tʼ | ɣ o ƛʼ o | d i a"),
        ("'mbwa ana' dia", "m b w a | a n a | d i a"),
        ("``Ai, pau?'' dia", "a i | p a u | d i a"),
        ("\"sa' drka' !\"", "s a ʼ | d r k a ʼ"),
        ("kaᵐba ⁿdege siaⁿ tⁿa aʰta", "k a ᵐb a | ⁿd e g e | s i aⁿ | tⁿ a | a ʰt a"),
        ("ma⁵⁵ maŋ214 ma˨˩kan˥", "m a˥˥ | m a˨˩˦ ŋ | m a˨˩ k a˥ n"),
        ("ta55-21 ta⁵⁵⁻²¹ ⊙a5", "t a⁵⁵⁻²¹ | t a⁵⁵⁻²¹ | ʘ a⁵"),
        ("ni3hao3 shang4", "n i3 h a o3 | s h a4 n g"),
        ("⁵⁵ma²¹ka aꜜba", "m a⁵⁵ k a²¹ | a ꜜb a"),
        ("ta 1975 b7 D6 6g", "t a | 1 9 7 5 | b 7 | d 6 | 6 g"),
        ("!nona |ui ||gam n!a ≠a ǀa ha!", "ǃ n o n a | ǀ u i | ǁ g a m | n ǃ a | ǂ a | ǀ a | h a"),
        ("Işık İki ışık", "ı ş ı k | i k i | ı ş ı k"),
        ("Ina ina", "i n a | i n a"),
        ("КӀа кӏа кIа к1а кІа", " | ".join(["к ӏ а"] * 5)),
        ("Іван кіт", "і в а н | к і т"),
        ("ΟΔΟΣ οδος", "ο δ ο ς | ο δ ο ς"),
        ("ma:ta ta:", "m aː t a | t aː"),
        ("ta: ma,ta", "t a | m a | t a"),
        ("កា\u200bគោ ውሻ፡ሰው", "កា | គោ | ው ሻ | ሰ ው"),
        ("र\u200d्या क्\u200cष mb\u00adwa", "र् या | क् ष | m b w a"),
        ("a\uf21eb ﬁ", "a \uf21e b | f i"),
        ("ሰው ነው።ውሻ፣ሰው", "ሰ ው | ነ ው | ው ሻ | ሰ ው"),
        ("ta ma.Ka ta.ka", "t a | m a | k a | t a k a"),
        ("/ǃna ǀui/ /ka/", "ǃ n a | ǀ u i | k a"),
        ("ǃna ǂa =ku ta=ku", "ǃ n a | ǂ a | k u | t a k u"),
        ("!na //gam /ui #a", "ǃ n a | ǁ g a m | ǀ u i | ǂ a"),
        ("Ali'nin kızı Van’da", "a l i n i n | k ı z ı | v a n d a"),
        ("K'ı Ali'nin t'ı", "kʼ ı | a l i ʼ n i n | tʼ ı"),
    ],
)
def test_letters_are_read_as_they_are_meant(text, phones):
    assert say(text) == [phones]


@pytest.mark.parametrize(("inventory", "stop"), [("", "ʼ"), ("'", "'"), ("ʻ", "ʻ"), ("ʔ", "ʔ")])
def test_a_glottal_stop_is_one_phone_however_it_is_typed(inventory, stop):
    typed = [f"{mark}a{mark}ole ia" for mark in "ʻʼ'’‘ꞌ`´ˀ"]
    assert set(say(*typed, inventory=inventory)) == {f"{stop} a {stop} o l e | i a"}


@pytest.mark.parametrize("mark", "ʔ7?")
def test_other_marks_of_the_glottal_stop_are_the_same_as_an_apostrophe(mark):
    assert say("ha'a ka", f"ha{mark}a ka", inventory="'") == ["h a ' a | k a"] * 2


def test_two_apostrophes_stay_apart_where_the_inventory_or_the_lexicon_has_them_so():
    assert say("ʻa ʼa", inventory="ʻ ʼ") == ["ʻ a | ʼ a"]
    words = [f"kʻa{letter} kʼo{letter}" for letter in "bdfglmnprstv"]
    assert say(*words)[0] == "kʻ a b | kʼ o b"


def test_glottal_stops_at_both_ends_are_no_quotation_where_words_often_begin_so():
    assert say("'a ba'", "'o ka", "'e ta")[0] == "ʼ a | b a ʼ"


def test_a_quotation_may_run_over_rows():
    assert say("‘k’a ta.", "ma ta.’") == ["kʼ a | t a", "m a | t a"]


@pytest.mark.parametrize(
    ("inventory", "text", "phones"),
    [
        ("ˈ ˗", "ˈze ˗nu ˌa", "ˈ z e | ˗ n u | a"),
        ("кӀ кх", "КӀант Кхо кхо", "кӏ а н т | кх о | кх о"),
        ("кӏ кх Щӏ", "Кхо Щӏа щӏа", "кх о | щӏ а | щӏ а"),
        ("tS D", "Ta tSa Da da", "t a | tS a | D a | d a"),
        ("! | || |h", "||ga |ui !o |ha", "ǁ g a | ǀ u i | ! o | ǀh a"),
        ("k' 55", "k’a55 ma21", "k' a 55 | m a21"),
        ("-", "a-b ka,ta", "a - b | k a | t a"),
        ("( ) *", "D( *z h)", "d ( | * z | h )"),
        (" ".join(f"{c.upper()} {c}" for c in "abdekmnptw"), "Mbwa mbwa", "m b w a | m b w a"),
    ],
)
def test_the_inventory_wins_and_changes_nothing_else(inventory, text, phones):
    assert say(text, inventory=inventory) == [phones]


def test_case_that_matters_is_announced_and_all_that_is_left_out_is_listed(caplog):
    say("Da\u00adb. ˈa\u200db ~^*+$%&@_§¶†•", inventory="D")
    assert "case tells D" in caplog.text
    for name in ("SOFT HYPHEN", "ZERO WIDTH JOINER", *(f"{mark} (1)" for mark in "ˈ.~^*+$%&@_§¶†•")):
        assert name in caplog.text


def test_a_saved_transcriber_reads_one_sentence_as_its_corpus_was_read():
    fitted = Transcriber("letters").fit(corpus(["ışık !na", "ma55 ta21"]))
    torch.save(asdict(fitted), file := io.BytesIO())
    file.seek(0)
    restored = Transcriber.restore(torch.load(file, weights_only=True))
    assert restored == fitted
    assert list(restored(["Isa ka!a7"])) == [[("ı", "s", "a"), ("k", "a", "ǃ", "a7")]]
    assert list(Transcriber("letters")(["Isa"])) == [[("i", "s", "a")]]


def test_words_are_found_in_the_users_own_spelling():
    (u,) = read("‘K’et’u’ [laughs] Mbwa\u0301, İki maŋ⁵⁵ ||gam ᵐba!")
    assert written_words(u) == ["K’et’u", "Mbwa\u0301", "İki", "maŋ⁵⁵", "||gam", "ᵐba"]
    assert u.spelling(0, 2) == "K’e"


@pytest.mark.parametrize("language", ["en-gb", "cmudict"])
def test_spoken_words_are_found_in_their_spelling(language):
    (u,) = read('The "Knight" [coughs] laughed, though.', language=language)
    assert written_words(u) == ["The", "Knight", "laughed", "though"]


def test_typed_phones_have_their_places():
    u = Utterance("1", Source("here", phones="tʃ a ;esyll  k ;eword <noise> aː ;eword"))
    Transcriber().read_typed([u])
    Transcriber().locate([u])
    assert [u.written[start:end] for start, end in u.places] == ["tʃ", "a", "k", "aː"]


@given(st.text("akIı'’‘ʔ|!ᵐ⁵5\u0301\u200b\u00ad[]().,: к1", max_size=14), st.sampled_from(["", "| k'"]))
def test_every_phone_has_a_place_and_they_are_in_order(text, inventory):
    (u,) = read(text, inventory=inventory)
    assert len(u.places) == len(u.phones) and all(p and "|" not in p and " " not in p for p in u.phones)
    assert list(u.places) == sorted(u.places) and all(start < end <= len(text) for start, end in u.places)


def test_the_spaces_of_a_script_that_has_none_between_words_are_no_boundaries():
    clauses, words = read("หมากินข้าวทุกวัน แมวนอนบนโต๊ะ"), read("หมา กิน ข้าว")
    assert clauses[0].reference.word_ends is None and len(words[0].reference.word_ends) == 3


def test_capitals_and_punctuation_do_not_part_an_utterance_between_splits():
    words = [f"mb{a}w{b}" for a in "aeiou" for b in "aeiou"]
    path = write_table([{"text": text} for word in words for text in (word, f"{word.capitalize()}.")])
    rows = load(path=path, language="letters", needs=Needs(splits=("val", "test"))).corpus.utterances
    assert [u.split for u in rows[::2]] == [u.split for u in rows[1::2]]
    assert {u.split for u in rows} == {"train", "val", "test"}
