"""The copies of ELAN and TextGrid files."""

from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import praatio.textgrid
import pympi
import pytest
import soundfile
from field_files import ElanFile, one_sentence, read, recording, rows, textgrid

from phonvis.data.field import Tiers
from phonvis.errors import UserError
from phonvis.lexicon.annotated import write_annotated
from phonvis.lexicon.draft import Draft, Sentence, Token

OURS = "phonvis-machine-"
ORDER = ["HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LANGUAGE", "CONSTRAINT", "CONTROLLED_VOCABULARY"]


def sentence(name, text, start, end, recognized=False):
    """Its words share its time evenly, and the first starts too early. A word's gloss is it in capitals."""
    forms = text.split()
    tokens = [Token(form, form.upper(), 0.5) for form in forms]
    if start is not None:
        step = (end - start) / len(forms)
        for index, token in enumerate(tokens):
            token.start, token.end = start + index * step, start + (index + 1) * step
        tokens[0].start -= 0.02
    return Sentence(name, "", text, recognized=recognized, start=start, end=end, tokens=tokens)


def annotate(corpus="c", folder="out/annotated", more=()):
    """An untranscribed segment is heard as "ni hii"."""
    sources = [
        (u.id, u.source) for u in read(corpus).utterances if u.source.text or u.source.start is not None
    ]
    sentences = [sentence(name, s.text or "ni hii", s.start, s.end, not s.text) for name, s in sources]
    return write_annotated(Draft("", [], [*sentences, *more]), [Path(corpus)], Tiers(), Path(folder))


def checked(path):
    """The file as pympi reads it, once it is shown to keep the schema's rules."""
    root, eaf = ElementTree.parse(path).getroot(), pympi.Eaf(path)
    assert [child.tag for child in root] == sorted((child.tag for child in root), key=ORDER.index)
    for key in ("ANNOTATION_ID", "TIME_SLOT_ID", "TIER_ID", "LINGUISTIC_TYPE_ID", "STEREOTYPE"):
        ids = [element.get(key) for element in root.iterfind(f".//*[@{key}]")]
        assert len(ids) == len(set(ids))
    assert int(dict(eaf.properties)["lastUsedAnnotationId"]) >= max(int(name[1:]) for name in eaf.annotations)
    for name, (aligned, referring, attributes, _) in eaf.tiers.items():
        constraint = eaf.linguistic_types[attributes["LINGUISTIC_TYPE_REF"]].get("CONSTRAINTS")
        parent = attributes.get("PARENT_REF")
        assert constraint in eaf.constraints if parent else constraint is None
        assert all(eaf.annotations[above] == parent for above, *_ in referring.values())
        if name.startswith(OURS):
            assert "machine-made" in attributes["ANNOTATOR"]
            assert len(eaf.get_annotation_data_for_tier(name)) == len(aligned) + len(referring)
            spans = sorted((eaf.timeslots[a], eaf.timeslots[b]) for a, b, *_ in aligned.values())
            assert all(a < b for a, b in spans) and all(x[1] <= y[0] for x, y in pairwise(spans))
            if parent and spans:
                outer = [(eaf.timeslots[a], eaf.timeslots[b]) for a, b, *_ in eaf.tiers[parent][0].values()]
                assert all(any(a <= start and end <= b for a, b in outer) for start, end in spans)
    return eaf


def values(eaf, name):
    aligned, referring, *_ = eaf.tiers[OURS + name]
    return [(eaf.timeslots[a], eaf.timeslots[b], v) for a, b, v, _ in aligned.values()] or [
        value for _, value, *_ in referring.values()
    ]


def elements(path):
    root = ElementTree.parse(path).getroot()
    return {(e.tag, frozenset(e.attrib.items()), None if len(e) else e.text) for e in root.iter()}


@pytest.fixture
def talk():
    eaf = ElanFile({"MEDIA_URL": "file:///old/1.wav", "RELATIVE_MEDIA_URL": "./1.wav", "TIME_ORIGIN": 1000})
    refs = eaf.aligned("ref@Ann", (0, 2000, "1"), (3000, 4000, "2"), (4000, 4050, "3"), PARTICIPANT="Ann")
    eaf.same("tx@Ann", "ref@Ann", {refs[0]: " mbwa \r\n<b>&", refs[2]: "ndiyo sana"})
    eaf.aligned("tx@Bo", (1000, 3000, "paka analala"))
    recording("c/day 1/talk.wav")
    return eaf.write("c/day 1/talk.eaf")


def test_an_elan_copy_keeps_all_and_adds_words_within_each_speakers_segments(talk):
    before = talk.read_bytes()
    (copy,) = annotate()
    assert copy == Path("out/annotated/day 1/talk.eaf") and talk.read_bytes() == before
    assert {tag for tag, *_ in elements(talk) - elements(copy)} == {"MEDIA_DESCRIPTOR"}
    eaf = checked(copy)
    assert values(eaf, "words@Ann") == [
        (0, 1000, "mbwa"),
        (1000, 2000, "<b>&"),
        (3000, 3500, "ni"),
        (3500, 4000, "hii"),
    ]
    assert values(eaf, "words@Bo") == [(1000, 2000, "paka"), (2000, 3000, "analala")]
    assert values(eaf, "glosses@Bo") == [(1000, 2000, "PAKA"), (2000, 3000, "ANALALA")]
    assert values(eaf, "confidence@Bo") == [(1000, 2000, "0.50"), (2000, 3000, "0.50")]
    assert values(eaf, "glosses-untimed@Ann") == ["NDIYO", "SANA"]
    assert values(eaf, "recognized@Ann") == ["ni hii"]
    assert values(eaf, "words-untimed@Ann") == ["ndiyo", "sana"]
    (media,) = eaf.media_descriptors
    sound = talk.with_suffix(".wav")
    assert (copy.parent / media["RELATIVE_MEDIA_URL"]).samefile(sound)
    assert (media["MEDIA_URL"], media["TIME_ORIGIN"]) == (f"file://{sound}", "1000")


def test_a_copy_reads_as_its_original_and_is_annotated_afresh(talk):
    (copy,) = annotate()
    names = "audio start end speaker text"
    assert rows(read("out/annotated"), names) == rows(read(), names)
    (again,) = annotate("out/annotated", "second")
    first, second = checked(copy), checked(again)
    assert list(second.tiers) == list(first.tiers) and len(second.timeslots) == len(first.timeslots)
    assert values(second, "words@Ann") == values(first, "words@Ann")
    assert len(read(["c", "out/annotated"]).utterances) == len(read().utterances)
    with pytest.raises(UserError, match="its copy would replace it"):
        annotate("out/annotated", "out/annotated/day 1/..")


def test_with_no_recording_words_are_ordered_parts_of_their_sentence():
    one_sentence("c/a.eaf", "file:///lost.wav")
    (copy,) = annotate()
    eaf = checked(copy)
    (first, one), (_, other) = eaf.tiers[f"{OURS}words"][1].items()
    assert (one[:3], other[:3]) == (("a1", "mbwa", None), ("a1", "anakula", first))
    assert elements("c/a.eaf") <= elements(copy)


def test_below_a_dependent_tier_with_times_our_tiers_have_times_too():
    eaf = ElanFile("./a.wav")
    said, unwritten, late = eaf.aligned("ref", (0, 2000, "1"), (3000, 4000, "2"), (20_000, 21_000, "3"))
    eaf.time_parts("tx", "ref", {said: ["mbwa anakula"], unwritten: [""], late: ["ndiyo sana"]})
    eaf.write("c/a.eaf"), recording("c/a.wav")
    copy = checked(annotate()[0])
    assert values(copy, "recognized") == [(3000, 4000, "ni hii")]
    assert [word for *_, word in values(copy, "glosses-estimated")] == ["NDIYO", "SANA"]


def test_what_a_long_recording_has_beyond_its_segments_is_heard_and_annotated():
    """There is sound in the first two of every ten seconds."""
    eaf = ElanFile({"MEDIA_URL": "./a.wav", "TIME_ORIGIN": 5000})
    eaf.aligned("tx", (5000, 7000, "mbwa anakula"), (25_000, 27_000, "paka analala"))
    eaf.aligned("notes", (70_000, 110_000, "not to be used"))
    eaf.aligned("title", (0, 115_000, "The dog"))
    eaf.write("c/a.eaf")
    at = np.arange(120 * 8000)
    soundfile.write("c/a.wav", np.sin(at) / 2 * (at // 8000 % 10 < 2), 8000)
    assert [(round(start), text) for start, text in rows(read(), "start text")] == [
        *((10, "mbwa anakula"), (30, "paka analala")),
        *((40, None), (50, None), (60, None), (70, None)),
    ]
    heard = values(checked(annotate()[0]), "recognized")
    assert [(round(start / 1000), text) for start, _, text in heard] == [
        (s, "ni hii") for s in (35, 45, 55, 65)
    ]
    textgrid("c/a.TextGrid", {"text": [(50, 52, "ndiyo sana")]}, end=120)
    assert all(text for (text,) in rows(read(), "text"))


@pytest.mark.parametrize(
    ("said", "note", "starts"), [([(0, 2000, "mbwa")], "private", [0]), ([], "%ignore%", [])]
)
def test_a_note_keeps_out_nearly_all_of_a_recording(said, note, starts):
    eaf = ElanFile("./a.wav")
    eaf.aligned("tx", *said), eaf.aligned("notes", (3000, 60_000, note))
    eaf.write("c/a.eaf")
    at = np.arange(60 * 8000)
    soundfile.write("c/a.wav", np.sin(at) / 2 * (at // 8000 % 10 < 2), 8000)
    assert [start for (start,) in rows(read(), "start")] == starts


def test_a_bare_recording_gets_an_elan_file_of_its_pieces():
    sound = recording("c/new.wav")
    pieces = [sentence("new#1", "mbwa\x01 anakula", 1, 3, True), sentence("new#2", "ndiyo", 4, 5, True)]
    (copy,) = annotate(more=pieces)
    eaf = checked(copy)
    assert copy.name == "new.eaf" and (copy.parent / eaf.media_descriptors[0]["RELATIVE_MEDIA_URL"]).samefile(
        sound
    )
    assert values(eaf, "recognized") == [(1000, 3000, "mbwa anakula"), (4000, 5000, "ndiyo")]
    assert values(eaf, "words")[-1] == (4000, 5000, "ndiyo")
    assert rows(read("out/annotated"), "audio start text") == [(sound, None, None)]


def test_a_machine_tier_stays_if_the_user_has_hung_a_tier_on_it():
    eaf = ElanFile("./a.wav")
    (top,) = eaf.aligned(f"{OURS}recognized", (0, 2000, "mba nakula"), ANNOTATOR="phonvis (machine-made)")
    eaf.same("tx", f"{OURS}recognized", {top: "mbwa anakula"})
    eaf.write("c/a.eaf"), recording("c/a.wav")
    copy = checked(annotate()[0])
    assert values(copy, "recognized") == [(0, 2000, "mba nakula")]
    assert values(copy, "words") == [(0, 1000, "mbwa"), (1000, 2000, "anakula")]


def test_spotted_words_that_overlap_meet_half_way():
    recording("c/a.wav", 4)
    tokens = [Token("", "dog", 0.9, 1, 2.2), Token("", "eats", 0.9, 1.8, 3), Token("", "meat", 0.9, 3.9, 4.2)]
    eaf = checked(annotate(more=[Sentence("a", "a", "", tokens=tokens)])[0])
    assert values(eaf, "words") == [(1000, 2000, ""), (2000, 3000, ""), (3900, 4000, "")]
    assert values(eaf, "glosses") == [(1000, 2000, "dog"), (2000, 3000, "eats"), (3900, 4000, "meat")]


def intervals(path):
    grid = praatio.textgrid.openTextgrid(path, False, reportingMode="error")
    assert grid.validate("error")
    return {tier.name: [tuple(entry) for entry in tier.entries] for tier in grid.tiers}


@pytest.mark.parametrize("short, encoding", [(False, "utf-16"), (True, "utf-8")])
def test_a_textgrid_copy_keeps_every_label_and_adds_tiers_for_each_speaker(short, encoding):
    tiers = {"Ann": [(0.12345678, 2, ' ŋa "ɓo" ')], "Bo": [(1.5, 4, "paka analala")], "tones": [(1.5, 'H"')]}
    path = textgrid("c/a.TextGrid", tiers, short=short, encoding=encoding)
    recording("c/a.wav")
    (copy,) = annotate()
    old, new = pympi.TextGrid(path, codec=encoding).tiers, pympi.TextGrid(copy).tiers
    assert [(t.name, t.intervals) for t in new[:3]] == [(t.name, t.intervals) for t in old]
    assert all(x[1] == y[0] for tier in new[3:] for x, y in pairwise([(0, 0), *tier.intervals, (10, 10)]))
    found = intervals(copy)
    assert found[f"{OURS}words@Ann"] == [(0.124, 1.062, "ŋa"), (1.062, 2, '"ɓo"')]
    assert found[f"{OURS}glosses@Bo"] == [(1.5, 2.75, "PAKA"), (2.75, 4, "ANALALA")]
    recording("out/annotated/a.wav")
    assert intervals(annotate("out/annotated", "second")[0]) == found


def test_times_that_no_model_gave_are_the_users_own_or_else_marked_as_estimated():
    one_sentence("c/a.eaf", end=1600), recording("c/a.wav")
    words = [(1, 2.5, "Mbwa"), (2.5, 3, "anakula")]
    textgrid("c/b.TextGrid", {"text": [(1, 3, "mbwa anakula."), (4, 5, "ni paka huyo")], "words": words})
    draft = Draft("", [], [sentence(u.id, u.source.text, None, None) for u in read().utterances])
    eaf, grid = write_annotated(draft, [Path("c")], Tiers(), Path("out"))
    assert values(checked(eaf), "words-estimated") == [(500, 900, "mbwa"), (900, 1600, "anakula")]
    found = intervals(grid)
    assert found[f"{OURS}glosses"] == [(1, 2.5, "MBWA"), (2.5, 3, "ANAKULA.")]
    assert found[f"{OURS}words-estimated"] == [(4, 4.2, "ni"), (4.2, 4.6, "paka"), (4.6, 5, "huyo")]


def test_a_textgrid_of_phones_or_of_nothing_gets_what_is_found_in_its_recording():
    textgrid("c/a_phones.TextGrid", {"phones": [(1, 2, "m"), (2, 3, "b")]})
    textgrid("c/a_words.TextGrid", {"words": [(1, 2, "mbwa"), (2, 3, "anakula")]})
    textgrid("c/b.TextGrid", {"text": []}), recording("c/a.wav"), recording("c/b.wav")
    phones, words, empty = map(intervals, annotate(more=[sentence("b#1", "ndiyo", 4, 5, True)]))
    assert phones[f"{OURS}words"] == words[f"{OURS}words"] == words["words"]
    assert empty[f"{OURS}recognized"] == [(4, 5, "ndiyo")]
