"""Which files of a folder make the corpus, and which recording goes with each."""

import shutil
import unicodedata
from pathlib import Path

import pytest
from field_files import ElanFile, one_sentence, read, recording, rows, textgrid, write

from phonvis.data.field.files import DRAFT_MARK
from phonvis.errors import UserError


def heard(corpus):
    """Each row's id, and its recording's path from the working folder."""
    return {
        u.id: u.source.audio and u.source.audio.relative_to(Path.cwd()).as_posix() for u in corpus.utterances
    }


def test_clutter_neither_stops_nor_doubles_a_corpus():
    story = one_sentence("c/one/story.EAF")
    one_sentence("c/two/story.eaf", text="paka analala")
    for name in ("one/story.eaf.001", "draft/annotated/story.eaf", ".trash/story.eaf"):
        write(f"c/{name}", story.read_text())
    for name in ("._story.eaf", "story.pfsx", "a.lift", "README.txt", f"draft/{DRAFT_MARK}", "~$notes.xlsx"):
        write(f"c/{name}", "\0\5 Notes\ntext\n")
    write("c/speakers.csv", "name,age\nAnn,30\n")
    write("c/lexicon.tsv", "concept\tphones\tchecksum\ndog\tm b w a\t1\n")
    write("c/dictionary.db", "\\_sh v3.0 400 MDF\n\\lx mbwa\n\\ge dog\n")
    Path("c/one/loop").symlink_to(Path("c").absolute())
    corpus = read(["c", story])
    assert [(u.id, u.source.text) for u in corpus.utterances] == [
        ("one/story/a1", "mbwa anakula"),
        ("two/story/a1", "paka analala"),
    ]
    assert corpus.notes[-1].endswith("lexicon.tsv, speakers.csv.")


def test_formats_tables_and_bare_recordings_mix():
    one_sentence("c/a.eaf"), recording("c/a.wav"), recording("c/a.flac")
    write("c/b.txt", "\\tx paka analala\n\\fe cat sleeps\n\\fn paka\n")
    write("c/list.csv", "text,audio\nmtoto,clips/1.wav\n"), recording("c/clips/1.wav")
    recording("c/new.flac"), recording("c/new.wav"), write("c/broken.wav", "RIFF")
    corpus = read(translation="fe")
    assert heard(corpus) == {
        "list.csv/row 1": "c/clips/1.wav",
        "a/a1": "c/a.wav",
        "b/s1": None,
        "new": "c/new.wav",
    }
    assert rows(corpus) == [("mtoto", None), ("mbwa anakula", ""), ("paka analala", "cat sleeps"), (None, "")]
    assert "broken.wav is damaged" in corpus.notes[1]
    columns = corpus.utterances[1].source.columns
    assert [columns[name] for name in ("document", "start", "end")] == ["a", "0.5", "1.5"]


def test_a_texts_exports_count_once():
    textgrid("c/a.TextGrid", {"text": [(0.5, 1.5, "mbwa anakula.")], "translation": [(0.5, 1.5, "dog eats")]})
    one_sentence("c/a.eaf"), one_sentence("c/a backup.eaf", "a.wav"), recording("c/a.wav")
    write("c/a.tsv", "text\nmbwa anakula\nndiyo\n")
    assert sorted(rows(read(), "text start"), key=str) == [("mbwa anakula.", 0.5), ("ndiyo", None)]


def test_two_tables_of_the_same_speech_and_an_empty_folder_are_refused():
    write("c/all.tsv", "text\taudio\nmbwa\t1.wav\n")
    shutil.copy("c/all.tsv", "c/some.tsv")
    with pytest.raises(UserError, match=r"some.tsv, line 2 is the same speech as .*all.tsv"):
        read()
    with pytest.raises(UserError, match=r"has no ELAN file.* It has story.docx"):
        read(write("d/story.docx", "").parent)
    with pytest.raises(UserError, match="Try data=field"):
        read(one_sentence("a.eaf"), "toolbox")


@pytest.mark.parametrize(
    "link, name",
    [
        ("file:///Users/x/old/1.wav", "1.wav"),
        ("file:///C:/My%20Data/new%20one.wav", "new one.wav"),
        ("C:\\data\\REC.WAV", "rec.wav"),
        ("file:///old/é.wav", unicodedata.normalize("NFD", "é.wav")),
        ("file:///old/1.mp4", "1.flac"),
        ("file:///old/1.wav", "story.wav"),
        ("file:///old/1.wav", "audio/1.wav"),
        ("../elsewhere/1.wav", "../elsewhere/1.wav"),
    ],
)
def test_a_stale_link_finds_its_recording_and_keeps_its_offset(link, name):
    one_sentence("c/story.eaf", {"MEDIA_URL": link, "TIME_ORIGIN": 2000})
    sound = recording(f"c/{name}").resolve()
    assert rows(read(), "audio start end") == [(sound, 2.5, 3.5)]


def test_the_sound_is_preferred_to_the_video_with_its_own_offset():
    one_sentence(
        "c/a.eaf", {"MEDIA_URL": "v.mp4", "TIME_ORIGIN": 4000}, {"MEDIA_URL": "s.wav", "TIME_ORIGIN": 1000}
    )
    write("c/v.mp4", "")
    sound = recording("c/s.wav")
    assert rows(read(), "audio start") == [(sound, 1.5)]


def test_a_stale_link_never_takes_another_files_recording():
    one_sentence("c/monday/a.eaf", "file:///card/ZOOM1.wav")
    one_sentence("c/tuesday/b.eaf", "file:///card/ZOOM1.wav"), recording("c/tuesday/ZOOM1.wav")
    one_sentence("c/long.eaf", "file:///old/long.wav", end=5000), recording("c/long.wav", 2)
    one_sentence("c/x.eaf", "./y.wav"), one_sentence("c/y.eaf", "./lost.wav"), recording("c/y.wav")
    (
        one_sentence("c/p.eaf", "file:///old/q.wav"),
        one_sentence("c/q.eaf"),
        recording("c/p.wav"),
        recording("c/q.wav"),
    )
    textgrid("c/talk_2.TextGrid", {"text": [(0, 1, "mbwa")]}, end=3), recording("c/talk.wav", 4)
    corpus = read()
    assert heard(corpus) == {
        **dict.fromkeys(["monday/a/a1", "long/a1", "y/a1", "talk_2/t1i1"]),
        **{"tuesday/b/a1": "c/tuesday/ZOOM1.wav", "x/a1": "c/y.wav", "p/a1": "c/p.wav", "q/a1": "c/q.wav"},
        "talk": "c/talk.wav",
    }
    assert corpus.notes[1].startswith(
        "No recording was found for long.eaf (long.wav), a.eaf (ZOOM1.wav), talk_2"
    )


def test_spans_that_no_model_can_hear_keep_their_text():
    eaf = ElanFile("./a.wav")
    eaf.aligned(
        "tx", (0, 50, "a b"), (100, 300, "mbwa anakula nyama"), (9000, 10200, "c d"), (11000, 12000, "e f")
    )
    eaf.write("c/a.eaf"), recording("c/a.wav")
    corpus = read()
    assert rows(corpus, "text end") == [
        ("a b", None),
        ("mbwa anakula nyama", None),
        ("c d", 10),
        ("e f", None),
    ]
    assert (
        "too short" in corpus.notes[1] and "outside their recording: a.eaf, annotation a4" in corpus.notes[2]
    )


def test_a_file_with_no_annotations_is_an_untranscribed_recording():
    eaf = ElanFile("./1.wav")
    eaf.aligned("default")
    eaf.write("c/a.eaf"), textgrid("c/b.TextGrid", {"Mary": [], "John": []})
    first, second = recording("c/1.wav"), recording("c/b.wav")
    assert rows(read(), "audio start text") == [(first, None, None), (second, None, None)]


def test_a_file_that_lacks_the_named_tier_is_left_out_and_named():
    one_sentence("c/a.eaf"), recording("c/b.wav")
    eaf = ElanFile()
    eaf.aligned("orthography", (0, 1000, "paka analala"))
    eaf.write("c/b.eaf")
    assert len(read().utterances) == len(read(text=["tx", "orthography"]).utterances) == 2
    corpus = read(text="tx")
    assert rows(corpus, "text") == [("mbwa anakula",)]
    assert corpus.notes[-1] == "Left out, as they lack the tier that was named for the text: b.eaf."
