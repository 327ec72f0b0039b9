"""Transcription, with the real eSpeak."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonvis import UserError
from phonvis.data.segments import spell
from phonvis.data.text import espeak
from phonvis.data.text.spelling import count_words, words
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Reference, Source, Utterance


def say(*texts, language="en-gb", inventory=()):
    return [" | ".join(map(" ".join, spoken)) for spoken in Transcriber(language, inventory)(texts)]


def test_the_papers_example():
    assert say("bank of a river") == ["b a ŋ k | ə v ə | ɹ ɪ v ə"]


def test_tokenised_and_capital_text_is_not_spelled_out():
    assert say("The dog 's ball is ON IT .") == say("the dog's ball is on it")


def test_an_empty_caption_shifts_no_other():
    assert say("dog", "", "...", "cat") == ["d ɒ ɡ", "", "", "k a t"]


def test_a_language_switch_leaves_no_flag():
    (line,) = say("le football", language="fr-fr")
    assert "(" not in line and "f" in line.split() and "  " not in line


def test_tones_are_kept():
    assert len(set(say("ma", "má", "mà", language="vi"))) == 3


def test_the_voice_is_part_of_the_cache_key():
    assert say("water") != say("water", language="en-us")


def test_a_corpus_is_transcribed_once_for_each_text_and_version_of_espeak(monkeypatch):
    backend, calls = espeak._backend("en-gb"), []
    speak = backend.phonemize
    monkeypatch.setattr(backend, "phonemize", lambda texts, **how: calls.append(texts) or speak(texts, **how))
    assert say("one", "quince") == say("one", "quince") != say("one", "quinces")
    monkeypatch.setattr(espeak, "espeak_version", lambda: "9.9")
    say("one", "quince")
    assert calls == [["one", "quince"], ["one", "quinces"], ["one", "quince"]]


@given(st.lists(st.text("aI'’s -.nt\n")))
def test_words_are_counted_as_they_are_read(texts):
    assert count_words(texts, "en-gb") == Counter(word for text in texts for word in words(text, "en-gb"))


def test_an_unknown_voice_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean en-gb"):
        say("dog", language="en-bg")


def test_letters_keep_their_diacritics_and_listed_groups():
    assert say("Mbwá, tʰaː ŋ̍t͡ʃa", language="letters", inventory=("mb",)) == ["mb w á | tʰ aː | ŋ̍ t͡ʃ a"]


def test_cmudict_gives_first_entries_and_one_unk():
    assert say("A dog , zzqx .", language="cmudict") == ["AH0 | D AO1 G | UNK"]


def test_gold_follows_phrases_through_fused_words():
    phrases = (("a dog", "dog"), ("on the bank of", "NULL"), ("a river", "river"))
    utterance = Utterance(
        "1", Source("here", text="a dog on the bank of a river"), reference=Reference(phrases=phrases)
    )
    Transcriber("en-gb").transcribe([utterance])
    assert "| ə v ə |" in spell(utterance.phones, utterance.reference.word_ends)
    assert utterance.reference.gold[:5] == ("dog",) * 4 + ("NULL",)
    assert utterance.reference.gold[-6:] == ("NULL",) + ("river",) * 5


def test_listed_phones_win_over_diacritics_and_match_under_tone_marks():
    found = say("aⁿda maʼa báa ḿba", language="letters", inventory=("ⁿd", "ʼ", "aa", "mb"))
    assert found == ["a ⁿd a | m a ʼ a | b áa | ḿb a"]


def test_turkish_capitals():
    assert say("Işık İki", language="tr") == say("ışık iki", language="tr")
