"""lexicon.lift, and a FLEx lexicon as data.known."""

import uuid
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from corpora import load, write_table
from glossed_corpora import field_rows

from phonvis.data.schema import Needs
from phonvis.errors import UserError
from phonvis.lexicon.draft import Draft, DraftEntry, Sentence, Token
from phonvis.lexicon.lift import write_lift

LIFT = Path("lexicon.lift")
SENTENCES = [
    Sentence("s1", "story", "Mbwa so.", "A dog.", tokens=[Token("Mbwa", "dog", 0.9), Token("so", None, 0)]),
    Sentence("s2", "story", "Mbwa so.", "A dog.", tokens=[Token("Mbwa", "dog", 0.9), Token("so", None, 0)]),
    Sentence("s3", "story", "", "A goat.", audio=Path("/field/a.wav"), tokens=[Token("", "goat", 0.5, 2.0)]),
]
ENTRIES = [
    DraftEntry("paka", "cat", 1.0, [("paka", 2)]),
    DraftEntry("mbwa", "dog", 0.876, [("Mbwa", 2), ("mbwalar", 1)], occurrences=[(0, 0), (1, 0)]),
    DraftEntry("", "goat", 0.5, occurrences=[(2, 0)]),
    DraftEntry("mbwa", "cur", 0.2, [("mbwa", 1), ("mbwalar", 1), ("mbwas", 3)]),
    DraftEntry("so", None, 0.0, [("so", 2)], occurrences=[(0, 1)]),
]
DRAFT = Draft("story", ENTRIES, SENTENCES, "apy", "en")
FLEX = """<?xml version="1.0" encoding="UTF-8" ?>
<lift version="0.13">
<entry><lexical-unit><form lang="apy"><text>s\u030cubo</text></form></lexical-unit>
<sense><gloss lang="pt"><text>pai</text></gloss><gloss lang="en"><text>fa<span>ther</span></text></gloss>
<subsense><gloss lang="pt"><text>tio</text></gloss><gloss lang="en"><text>uncle</text></gloss>
</subsense></sense></entry>
<entry><lexical-unit><form lang="apy"><text>vuf</text></form></lexical-unit>
<citation><form lang="apy"><text>vufa</text></form></citation></entry>
<entry><lexical-unit><form lang="apy"><text>-lar</text></form></lexical-unit></entry>
<entry><lexical-unit><form lang="apy"><text>ya-...-in</text></form></lexical-unit></entry>
<entry dateDeleted="2020-01-01"><lexical-unit><form lang="apy"><text>toto</text></form></lexical-unit></entry>
<entry><lexical-unit><form lang="apy"><text>mbwa</text></form></lexical-unit></entry>
</lift>"""


def written(draft=DRAFT, known=()):
    write_lift(draft, LIFT, known)
    return ElementTree.parse(LIFT).getroot()


def texts(element, path):
    return [text.text for text in element.findall(f"{path}/text")]


def ids(root):
    return {
        (entry.findtext("lexical-unit/form/text"), sense.findtext("gloss/text")): (
            entry.attrib,
            sense.get("id"),
        )
        for entry in root.findall("entry")
        for sense in entry.findall("sense")
    }


def glosses_in(path):
    needs = Needs(concepts=True, takes_known=True)
    known = load(needs=needs, path=write_table(field_rows()), language="letters", known=str(path)).known
    return {word.spelling: [gloss.text for gloss in word.glosses] for word in known}


def test_a_headword_has_one_entry_with_its_senses_forms_and_examples():
    root = written()
    assert (root.tag, root.get("version")) == ("lift", "0.13")
    cat, dog, goat, particle = root.findall("entry")
    assert [child.tag for child in dog] == ["lexical-unit", "trait", "variant", "variant", "sense", "sense"]
    assert dog.get("id") == f"mbwa_{uuid.UUID(dog.get('guid'))}"
    assert texts(dog, "lexical-unit/form[@lang='apy']") == ["mbwa"]
    assert texts(dog, "variant/form[@lang='apy']") == ["mbwas", "mbwalar"]
    assert texts(dog, "sense/gloss[@lang='en']") == ["dog", "cur"]
    assert texts(dog, "sense/example[@source='s1']/form[@lang='apy']") == ["Mbwa so."]
    assert texts(dog, "sense/example/translation[@type='Free translation']/form[@lang='en']") == ["A dog."]
    assert texts(dog, "sense/note/form")[0] == "Machine-made by phonvis, and not checked. Confidence 0.88."
    assert texts(cat, "sense/note/form")[0].startswith("Confirmed")
    assert (
        goat.find("lexical-unit") is None
        and goat.find("sense/example").get("source") == "s3 [a.wav at 0:02.0]"
    )
    assert particle.find("sense/gloss") is None and texts(particle, "sense/example/form") == ["Mbwa so."]


def test_a_later_draft_has_the_same_ids_and_the_same_draft_the_same_bytes():
    first, content = ids(written()), LIFT.read_bytes()
    assert len({sense for _, sense in first.values()}) == len(ENTRIES)
    later = [DraftEntry("buzi", "goat", 0.9), *(replace(e, confidence=0.3, forms=[]) for e in ENTRIES[::-1])]
    second = ids(written(Draft("other", later, SENTENCES)))
    assert {sense: second[sense] for sense in first} == first
    written()
    assert LIFT.read_bytes() == content


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (None, "qaa"),
        ("Tsez", "qaa"),
        ("en-us", "en-US"),
        ("es-419", "es-419"),
        ("cmn-latn-pinyin", "cmn-Latn-pinyin"),
        ("qaa-fonipa-x-etic", "qaa-fonipa-x-etic"),
        ("en-us-nyc", "en-US"),
    ],
)
def test_writing_systems_have_valid_codes(language, code):
    root = written(replace(DRAFT, language=language, gloss_language=None))
    assert root.find("entry/lexical-unit/form").get("lang") == code
    assert root.find("entry/sense/gloss").get("lang") == "qaa-x-gloss"


def test_markup_stays_text_and_what_xml_forbids_is_dropped():
    text, kept = '<b>&amp;"]]>\x00\x0b\uffff=a', '<b>&amp;"]]> =a'
    sentences = [Sentence(text, "", text, text, tokens=[Token(text, text, 0.5)])]
    entry = written(Draft(text, [DraftEntry(text, text, 0.5, occurrences=[(0, 0)])], sentences)).find("entry")
    assert [element.text for element in entry.iter("text")][:5] == [kept] * 5
    assert entry.get("id").startswith(kept)


def test_a_flex_lexicon_gives_known_words_and_is_not_doubled():
    own = Path("mine.LIFT")
    own.write_text(FLEX, encoding="utf-8")
    assert glosses_in(own) == {"šubo": ["father", "uncle"], "vufa": [], "mbwa": []}
    assert texts(written(known=[own]), "entry/lexical-unit/form") == ["paka", "so"]


def test_guesses_that_come_back_are_not_known_words():
    written()
    assert glosses_in(LIFT) == {"paka": ["cat"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE lift [<!ENTITY a "b">]><lift>&a;</lift>', "has a DOCTYPE"),
        ("<lift>\n<entry>", "line 2: the XML is damaged"),
        ("<document/>", "is not a LIFT file"),
    ],
)
def test_what_is_no_lift_file_is_refused(content, message):
    LIFT.write_text(content)
    with pytest.raises(UserError, match=message):
        glosses_in(LIFT)
