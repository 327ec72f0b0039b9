"""The readers of ELAN, TextGrid, FLEx and Toolbox files, and their choice of tiers."""

import praatio.textgrid
import pytest
from field_files import ElanFile, flextext, item, one_sentence, read, recording, rows, textgrid, write

from phonvis.errors import UserError

TIMED = "speaker start end text translation"


def conversation(reference="ref@{}", text="tx@{}", translation="ft@{}", stated=True):
    eaf = ElanFile("file:///old/talk.wav")
    turns = {
        "Ann": (0, 2000, "mbwa anakula", "the dog eats"),
        "Bo": (1500, 3000, "paka analala", "the cat sleeps"),
    }
    for speaker, (start, end, said, meant) in reversed(turns.items()):
        names = [name.format(speaker) for name in (reference, text, translation)]
        who = {"PARTICIPANT": speaker} if stated else {}
        (top,) = eaf.aligned(names[0], (start, end, f"talk.{start:04}"), **who)
        (sentence,) = eaf.same(names[1], names[0], {top: said}, LANG_REF="swh", **who)
        eaf.same(names[2], names[1], {sentence: meant}, LANG_REF="eng", **who)
        words = eaf.parts(f"word@{speaker}", names[1], {sentence: said.split()})
        eaf.same(f"ge@{speaker}", f"word@{speaker}", dict(zip(words, ["N", "V"], strict=True)))
    recording("c/talk.wav")
    return eaf.write("c/talk.eaf")


@pytest.mark.parametrize(
    "names",
    [
        ("ref@{}", "tx@{}", "ft@{}", False),
        ("{}_phrase-segnum-en", "{}_phrase-txt-pos", "{}_phrase-gls-en", False),
        ("{}_phrase-segnum-en", "{}_Transcription-txt-swh", "{}_Translation-gls-en", False),
        ("{}", "{} transcription", "{} free translation", True),
        ("utterance-{}", "Swahili text-{}", "English-{}", True),
    ],
)
def test_each_speakers_dependent_tiers_give_sentences_in_order_of_time(names):
    corpus = read(conversation(*names), "elan")
    assert rows(corpus, TIMED) == [
        ("Ann", 0, 2, "mbwa anakula", "the dog eats"),
        ("Bo", 1.5, 3, "paka analala", "the cat sleeps"),
    ]
    assert (corpus.language, corpus.translation_language) == ("swh", "eng")
    assert corpus.utterances[1].origin.endswith("talk.eaf, annotation a1")


def test_the_tiers_are_said_in_one_line_and_one_name_serves_every_speaker():
    path = conversation()
    line = "The text is in tier 'tx', and the translation is in tier 'ft'. Not used: 'word', 'ge'."
    assert read(path).notes == [line]
    assert rows(read(path, text="word", translation="ge")) == [
        ("mbwa", "N"),
        ("anakula", "V"),
        ("paka", "N"),
        ("analala", "V"),
    ]
    assert rows(read(path, text="word")) == rows(read(path))
    assert rows(read(path, text="tx@Bo", translation="none")) == [("paka analala", None)]
    with pytest.raises(
        UserError, match=r"(?s)No file has a tier 'xt'.*data.tiers.text=tx .*(anakula|analala)"
    ):
        read(path, text="xt")
    with pytest.raises(UserError, match="both name 'tx@"):
        read(path, text="tx", translation="tx")


@pytest.mark.parametrize("kind", ["parts", "time_parts"])
def test_text_that_is_only_in_words_is_joined_under_its_parent(kind):
    eaf = ElanFile()
    first, second = eaf.aligned("ref", (0, 2000, "1"), (2000, 4000, "2"))
    getattr(eaf, kind)("tx", "ref", {first: ["mbwa", "anakula", "nyama", "."], second: ["paka", "analala"]})
    eaf.same("ft", "ref", {second: "the cat sleeps"})
    eaf.write("c/a.eaf"), recording("c/a.wav")
    assert rows(read(), "start end text translation") == [
        (0, 2, "mbwa anakula nyama.", ""),
        (2, 4, "paka analala", "the cat sleeps"),
    ]


def test_a_sentence_with_an_unaligned_slot_keeps_its_text_and_gets_no_guessed_times():
    eaf = ElanFile()
    long, short = eaf.aligned("paragraph", (0, 4000, ""), (5000, 6000, ""))
    parts = eaf.time_parts(
        "tx", "paragraph", {long: ["mbwa anakula", "paka analala"], short: ["mtoto analia"]}
    )
    eaf.same("ft", "tx", dict(zip(parts, ["dog eats", "cat sleeps", "child cries"], strict=True)))
    eaf.write("c/a.eaf"), recording("c/a.wav")
    corpus = read()
    assert rows(corpus, "start text translation") == [
        (None, "mbwa anakula", "dog eats"),
        (None, "paka analala", "cat sleeps"),
        (5, "mtoto analia", "child cries"),
    ]
    assert "2 segments is not used, as they have no times of their own" in corpus.notes[1]


def test_an_independent_translation_goes_with_what_is_said_at_its_time():
    eaf = ElanFile()
    eaf.aligned(
        "Transcription", (0, 1000, "mbwa anakula"), (2000, 3000, "paka wangu"), (3000, 4000, "analala sana")
    )
    eaf.aligned(
        "Translation", (50, 1100, "the dog eats"), (1900, 4000, "my cat sleeps"), (6000, 7000, "it rains")
    )
    eaf.write("c/a.eaf"), recording("c/a.wav")
    assert rows(read(), "start end text translation") == [
        (0, 1, "mbwa anakula", "the dog eats"),
        (2, 4, "paka wangu analala sana", "my cat sleeps"),
        (6, 7, None, "it rains"),
    ]


def test_segments_that_wait_for_text_are_audio_and_ignored_ones_are_not():
    eaf = ElanFile("a.wav")
    ids = eaf.aligned("Transcription", (0, 1000, ""), (1000, 2000, "%ignore%"), (2000, 3000, "???"))
    eaf.same("Phrase Free Translation", "Transcription", {ids[0]: "the dog eats", ids[1]: "private"})
    (
        eaf.write("c/a.wav.annotations.eaf"),
        recording("c/a.wav"),
        recording("c/a.wav_Annotations/0_to_1_Careful.wav"),
    )
    assert rows(read(), "start text translation") == [(0, None, "the dog eats"), (2, None, "")]


def test_tiers_whose_names_say_nothing_are_asked_about_at_once():
    eaf = ElanFile()
    (top,) = eaf.aligned("Kiswa", (0, 1000, "mbwa anakula"))
    eaf.same("Lugha ya pili", "Kiswa", {top: "the dog eats"})
    path = eaf.write("a.eaf")
    with pytest.raises(UserError) as error:
        read(path)
    lines = [" ".join(line.split()) for line in str(error.value).splitlines()]
    assert "data.tiers.text=Kiswa 1 filled, such as: mbwa anakula" in lines
    assert "'data.tiers.translation=Lugha ya pili' 1 filled, such as: the dog eats" in lines
    assert rows(read(path, translation="Lugha ya pili")) == [("mbwa anakula", "the dog eats")]


def test_translations_into_two_languages_are_never_mixed_unasked():
    for name, meant in (("en", "the dog"), ("fr", "le chien")):
        eaf = ElanFile()
        (top,) = eaf.aligned("tx", (0, 1000, f"mbwa {name}"))
        eaf.same(f"ft-{name}", "tx", {top: meant})
        eaf.write(f"c/{name}.eaf")
    with pytest.raises(UserError, match=r"(?s)translation=ft-en .*the dog.*translation=ft-fr .*le chien"):
        read()
    assert rows(read(translation="ft-fr")) == [("mbwa en", ""), ("mbwa fr", "le chien")]
    eaf.same("ft-en", "tx", {top: "the dog"})
    with pytest.raises(UserError, match="not clear which tier is the translation"):
        read(eaf.write("both.eaf"), translation="ft")


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('REF2="ts2"', 'REF2="ts9"', "annotation a1: it refers to the time slot 'ts9'"),
        ('"1500"', '"soon"', "time slot ts2: TIME_VALUE is 'soon'"),
        ("</TIER>", "", r"line \d+: the XML is damaged"),
        ("TIER_ID", 'PARENT_REF="tx" TIER_ID', "'tx' depends on itself"),
        ("ANNOTATION_DOCUMENT", "html", "is not an ELAN file"),
    ],
)
def test_a_broken_elan_file_is_refused_by_its_place(old, new, message):
    path = one_sentence("a.eaf")
    write(path, path.read_text().replace(old, new))
    with pytest.raises(UserError, match=f"a.eaf.*{message}"):
        read(path)


@pytest.mark.parametrize("suffix, root", [("eaf", "ANNOTATION_DOCUMENT"), ("flextext", "document")])
@pytest.mark.parametrize("entity", ['"&a;&a;"', 'SYSTEM "own.txt"'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_with_entities_is_refused(suffix, root, entity, encoding):
    write("own.txt", "mbwa")
    xml = f'<!DOCTYPE {root} [<!ENTITY a "ha"><!ENTITY b {entity}>]><{root}>&b;</{root}>'
    with pytest.raises(UserError, match="has a DOCTYPE"):
        read(write(f"a.{suffix}", xml, encoding))


@pytest.mark.parametrize("short", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_textgrid_in_each_format_gives_its_sentence_tier(short, encoding):
    tiers = {
        "phones": [(1, 1.5, "ŋ"), (1.5, 2, "a")],
        "words": [(1, 2, "ŋa"), (2, 3, "ɓo")],
        "tones": [(1.5, "H")],
        "sentence": [(1, 3, 'ŋa "ɓo"\nitem [2]! 3')],
        "translation": [(1, 3, "I go")],
    }
    textgrid("c/a.TextGrid", tiers, short=short, encoding=encoding), recording("c/a.wav")
    assert rows(read(reader="textgrid"), TIMED) == [(None, 1, 3, 'ŋa "ɓo" item [2]! 3', "I go")]


@pytest.mark.parametrize(
    "text, translation", [("{}", "{}-translation"), ("{} - text", "{} - ft"), ("tx_{}", "en_{}")]
)
def test_a_textgrid_may_have_tiers_for_each_speaker(text, translation):
    tiers = {
        text.format("Ann"): [(0, 2, "mbwa anakula"), (5, 7, "mtoto analia")],
        text.format("Bo"): [(1.5, 4, "paka analala")],
        translation.format("Bo"): [(1.5, 4, "cat sleeps")],
        translation.format("Ann"): [(0, 2, "dog eats")],
    }
    assert rows(read(textgrid("a.TextGrid", tiers)), "speaker text translation") == [
        ("Ann", "mbwa anakula", "dog eats"),
        ("Bo", "paka analala", "cat sleeps"),
        ("Ann", "mtoto analia", ""),
    ]


def test_a_speaker_who_is_left_out_lends_no_translation_to_one_who_talks_at_that_time():
    tiers = {
        "F": [(0, 2, "mbwa anakula"), (5, 9, "mtoto analia")],
        "M": [(0, 2, "ndiyo sana"), (2, 5, "paka yupo")],
    }
    path = textgrid("a.TextGrid", {**tiers, "F translation": [(0, 2, "dog eats")]})
    assert rows(read(path))[:2] == [("mbwa anakula", "dog eats"), ("ndiyo sana", "")]
    assert rows(read(path, text="M")) == [("ndiyo sana", None), ("paka yupo", None)]
    assert rows(read(conversation(), text="tx@Bo")) == [("paka analala", "the cat sleeps")]


def test_words_are_joined_by_their_translation_or_else_up_to_a_pause():
    words = [
        (0, 1, "mbwa"),
        (1, 1.5, "sp"),
        (1.5, 2, "anakula"),
        (2, 3, "paka"),
        (3, 4, "analala"),
        (5, 6, "ndiyo"),
    ]
    path = textgrid("a.TextGrid", {"words": words, "English": [(0, 2, "the dog eats")]})
    assert rows(read(path)) == [("mbwa anakula", "the dog eats"), ("paka analala", ""), ("ndiyo", "")]


def test_short_sentences_with_no_spaces_are_not_taken_for_words():
    sentences = textgrid("a.TextGrid", {"text": [(0, 2, "我吃饭"), (2, 4, "狗在跑")]})
    assert rows(read(sentences), "text") == [("我吃饭",), ("狗在跑",)]
    words = textgrid("b.TextGrid", {"text": [(0, 0.3, "mbwa"), (0.3, 0.8, "anakula")]})
    assert rows(read(words), "text") == [("mbwa anakula",)]


def test_phones_are_read_only_where_no_file_has_more():
    (
        textgrid("c/a_phones.TextGrid", {"phone": [(0, 1, "m"), (1, 2, "b"), (2, 3, "AA1")]}),
        recording("c/a.wav"),
    )
    assert rows(read(), "text phones end") == [(None, "m b AA1", 3)]
    textgrid("c/a_words.TextGrid", {"word": [(0, 3, "mba")]})
    assert rows(read(), "text phones end") == [("mba", None, 3)]


def test_the_end_of_a_short_textgrid_which_praatio_loses_is_read_or_missed_aloud():
    path = textgrid("a.TextGrid", {"text": [(0, 5, "mbwa anakula"), (5, 10, "paka analala")]}, short=True)
    whole = path.read_text().rstrip()
    write(path, whole)
    assert len(praatio.textgrid.openTextgrid(path, False).getTier("text").entries) == 1
    assert len(read(path).utterances) == 2
    with pytest.raises(UserError, match=r"a.TextGrid, line 17: the file is cut short"):
        read(write(path, whole.rpartition("\n")[0]))
    with pytest.raises(UserError, match="binary TextGrid"):
        read(write(path, "ooBinaryFile\x08TextGrid"))


def test_a_flex_phrase_has_its_own_text_or_else_that_of_its_words():
    forms = [("punct", "“"), ("txt", "Mbwa"), ("punct", ","), ("txt", "kula"), ("punct", "!”")]
    words = "".join(f"<word>{item(kind, 'swh', form)}{item('gls', 'en', 'X')}</word>" for kind, form in forms)
    morphs = "".join(f"<morph>{item('txt', 'swh', form)}</morph>" for form in ("ana-", "lala"))
    glosses = item("gls", "en", "Eat, dog!") + item("lit", "en", "dog eat") + item("gls", "fr", "Mange !")
    timed = '<phrase begin-time-offset="1500" end-time-offset="2500" media-file="m2" speaker="Ann">'
    media = '<media-files><media guid="m1" location="x.wav"/>'
    media += '<media guid="m2" location="C:\\A\\b c.wav"/></media-files>'
    flextext(
        "c/a.flextext",
        (f"<phrase><words>{words}</words>{glosses}</phrase>", ""),
        (f"{timed}{item('txt', 'swh', 'Paka yupo')}<words>{words}</words></phrase>", media),
        (f"<phrase><words><word><morphemes>{morphs}</morphemes></word></words></phrase>", ""),
    )
    sound = recording("c/b c.wav")
    with pytest.raises(UserError, match=r"(?s)translation=gls-en .*Eat, dog!.*translation=gls-fr"):
        read(reader="flextext")
    corpus = read(reader="flextext", translation="en")
    assert rows(corpus, f"audio {TIMED}") == [
        (None, None, None, None, "“Mbwa, kula!”", "Eat, dog!"),
        (sound, "Ann", 1.5, 2.5, "Paka yupo", ""),
        (None, None, None, None, "analala", ""),
    ]
    assert (corpus.language, corpus.translation_language) == ("swh", "en")
    assert corpus.utterances[1].source.columns["document"] == "a: Text 2"


TOOLBOX = r"""\_sh v3.0  400  Text

\id Story
\ref 1
\tx mbwa    wangu
\mb mbwa w-  angu
\ge dog  1-  my

\tx anakula
nyama
\mb a- na- kula nyama

\ft My dog eats
meat.
\tx paka analala
\ft xxx
\nt Said twice.

\ref 2
\ft The child cries.
\tx mtoto
\mb m- toto
\tx analia
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_toolbox_joins_wrapped_lines_and_parts_a_records_sentences(ending):
    corpus = read(write("a.txt", TOOLBOX.replace("\n", ending), "utf-8-sig"), "toolbox")
    assert rows(corpus) == [
        ("mbwa wangu anakula nyama", "My dog eats meat."),
        ("paka analala", ""),
        ("mtoto analia", "The child cries."),
    ]
    assert corpus.utterances[1].origin.endswith("a.txt, line 15")


@pytest.mark.parametrize("gap", ["\n", ""])
@pytest.mark.parametrize("rest", ["", "\\m a-b\n\\g A-B\n", "\\m a-b\n\\l dog\n"])
def test_toolbox_with_no_record_marker_has_a_sentence_for_each_line_of_text(gap, rest):
    path = write("a.txt", gap.join(f"\\t mbwa {word}\n{rest}" for word in ("moja", "mbili", "tatu")))
    assert rows(read(path), "text") == [("mbwa moja",), ("mbwa mbili",), ("mbwa tatu",)]


def test_toolbox_takes_times_from_elans_markers_or_from_a_sound_field():
    first = "\\ref 1\n\\ELANBegin 00:00:01.250\n\\ELANEnd 2.5\n\\ELANParticipant Ann\n"
    first += "\\tx a b\n\\ft A\n\\tx c\n\\ft C\n"
    rest = "\\ref 2\n\\sound other one.wav 3 4\n\\tx d e\n\\ref 3\n\\sound word.wav\n\\tx f\n"
    write("c/a.txt", f"{first}{rest}\n\\ELANMediaURL file:///D:/x/main.wav\n\\ELANMediaOrigin 1000\n")
    main, other, word = recording("c/main.wav"), recording("c/other one.wav"), recording("c/word.wav", 1)
    assert rows(read(), f"audio {TIMED}") == [
        (main, "Ann", 2.25, 3.5, "a b c", "A C"),
        (other, None, 3, 4, "d e", ""),
        (word, None, 0, 1, "f", ""),
    ]
    mistyped = read(write("c/b.txt", f"{first.replace('2.5', 'soon')}\\ELANMediaURL main.wav\n"))
    assert rows(mistyped, "text audio") == [("a b c", None)] and "b.txt, line 1" in mistyped.notes[1]


def test_two_toolbox_translations_are_listed_and_chosen_on_the_command_line(cli):
    write("c/a.txt", "\\ref 1\n\\t mbwa anakula\n\\f dok i kaikai\n\\fe the dog eats\n")
    refusal = " ".join(cli("prepare", "data=toolbox", "data.path=c", status=1).err.split())
    assert "data.tiers.translation=f 1 filled, such as: dok i kaikai" in refusal
    assert "data.tiers.translation=fe 1 filled, such as: the dog eats" in refusal
    shown = cli("prepare", "data=toolbox", "data.path=c", "data.tiers.translation=\\fe")
    assert "concepts dog eats the" in shown.out
    assert "The text is in tier \\t, and the translation is in tier \\fe." in shown.out + shown.err
