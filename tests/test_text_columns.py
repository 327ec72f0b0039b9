"""Notation, translations, edited columns, and rows of one word."""

import random
from datetime import date
from functools import cache
from pathlib import Path

import pytest
from corpora import compose, toy_rows, write_table
from openpyxl import Workbook

from phonvis import UserError
from phonvis.data.dataset import Dataset
from phonvis.data.schema import Needs
from phonvis.data.segments import spell
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.text.unmarked import mark_single_words
from phonvis.data.utterance import Source, Utterance


def load(path, language=None):
    data = Dataset(**settings() | {"path": path, "language": language})
    data.load(Needs())
    return data


@cache
def settings():
    return compose("phon_gru", "table", {"data.path": "t.tsv", "data.backbone": None})["data"]


def table(*lines, language=None):
    Path("t.tsv").write_text("\n".join(lines), encoding="utf-8")
    return load("t.tsv", language).corpus.utterances


def translated(*translations):
    utterances = [Utterance(str(n), Source(f"line {n}", translation=t)) for n, t in enumerate(translations)]
    Transcriber().fit(utterances).read_concepts(utterances)
    return [" ".join(u.input.translation) for u in utterances]


@pytest.mark.parametrize("language", ["letters", "en-gb", "cmudict"])
def test_notes_are_left_out_and_counted(language, caplog):
    noted = "a [door slams] dog (xxx) <noise> {sic} runs ((coughs)) (both laugh) xxx (.) &=sighs （笑）home"
    transcriber = Transcriber(language)
    assert list(transcriber([noted])) == list(transcriber(["a dog runs home"]))
    assert "10 notes in the text" in caplog.text
    assert transcriber.words(Utterance("1", Source("here", text=noted))) == ["a", "dog", "runs", "home"]


def test_brackets_that_hold_speech_are_no_notes():
    assert list(Transcriber("letters")(["[ka ta]", "[ma]"])) == [[("k", "a"), ("t", "a")], [("m", "a")]]
    assert list(Transcriber("letters")(["k(a) b<um>i"])) == [[("k", "a"), ("b", "u", "m", "i")]]


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["[ka ta].", "[ma]?"], [["ka", "ta"], ["ma"]]),
        (["ka ta", "ma [mə]", "[mə ta]"], [["ka", "ta"], ["ma"], ["mə", "ta"]]),
        (["[laughs]", "[noise]", "ka [anacheka] ta XXX"], [[], [], ["ka", "ta"]]),
        (["wa[nakul]a ta(anacheka)"], [["wanakula", "ta"]]),
        (["狗[开门]"], [["狗"]]),
    ],
)
def test_brackets_are_told_apart_by_where_they_stand(texts, words):
    assert [list(map("".join, row)) for row in Transcriber("letters")(texts)] == words


def test_a_parenthesis_in_a_caption_is_no_note_for_a_word_of_another_language():
    assert list(Transcriber("cmudict")(["a boy (on a ride) (ride)"])) == list(
        Transcriber("cmudict")(["a boy on a ride"])
    )


def test_brackets_and_slashes_around_typed_phones_are_no_phones():
    rows = table("phones", "[tʃ a | k a]", "/ k a / | [t a]", "[um] | k a (.) | [door slams]")
    assert [spell(u.phones, u.reference.word_ends) for u in rows] == ["tʃ a | k a", "k a | t a", "k a"]


def test_a_header_that_is_repeated_where_files_were_joined_is_no_row():
    rows = table("phones\ttranslation", "k a\tgo", "\ufeffPhones\ttranslation", "t a\ttranslation")
    assert [u.phones for u in rows] == [("k", "a"), ("t", "a")]


def test_a_word_that_a_spreadsheet_made_a_date_is_refused():
    book = Workbook()
    for cell in ("text", "ka55", date(2020, 3, 5)):
        book.active.append([cell])
    book.save("t.xlsx")
    with pytest.raises(UserError, match=r"line 3: .* a date"):
        load("t.xlsx", "letters")


def test_a_mark_is_a_phone_in_a_table_that_has_bars_between_words():
    assert table("phones", *["k # t | a"] * 3)[0].phones == ("k", "#", "t", "a")


def test_a_parenthesis_in_the_texts_own_words_is_an_aside():
    assert len(next(iter(Transcriber("letters")(["ka ta ma (ta ka ma na ka) na (sighs)"])))) == 9
    assert len(next(iter(Transcriber("letters")(["ka ta ma (a door slams in the wind)"])))) == 3


def test_wordsegs_marks_are_boundaries_and_single_brackets_are_phones():
    rows = table("phones", "k a ;esyll t ;eword <noise> a ;eword", "D ( | h ) z")
    assert [spell(u.phones, u.reference.word_ends) for u in rows] == ["k a t | a", "D ( | h ) z"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["text", "mbwa ||| a dog"], "line 2: .* two columns"),
        (["phones", "m b w a ||| a dog"], "line 2: .* two columns"),
        (["phones", "k a # t a", "m a", "t a # m a"], "line 2: # seems to part words"),
        (["text", "k a t ;eword"], "line 2: .* Name the column phones"),
    ],
)
def test_another_programs_format_is_named(lines, message):
    with pytest.raises(UserError, match=message):
        table(*lines, language="letters")


@pytest.mark.parametrize(
    ("translation", "words"),
    [
        ("De l’eau, d'eau qu'il n'a aujourd'hui", "de l' eau d' eau qu' il n' a aujourd'hui"),
        ("C'è un'amica dell'uomo", "c' è un' amica dell' uomo"),
        ("Porta'l amb l'il·lusió", "porta 'l amb l' il·lusió"),
        ("The dog's at o'clock, isn't it", "the dog's at o'clock isn't it"),
        ("t'anta k'aspi ch'aki", "t'anta k'aspi ch'aki"),
        ("Işık yandı", "ışık yandı"),
        ("The [said he] dog(s) wa\u00adter (unclear)", "the dog water"),
        ("(He) gave [the dog] (some) meat (he laughs) [in Swahili]", "he gave the dog some meat"),
        ("(Il) boit [de l'eau] (il rit)", "il boit de l' eau"),
        ("小狗在公園裡吃骨頭。", "小狗 在 公園 裡 吃 骨頭"),
        ("小狗在公园里吃骨头。", "小狗 在 公园 里 吃 骨头"),
        ("犬が公園で肉を食べる", "犬 が 公園 で 肉 を 食べる"),
        ("狗狗狗 吃 肉骨", "狗狗狗 吃 肉骨"),
        ("หมา\u200bกิน\u200bข้าว", "หมา กิน ข้าว"),
    ],
)
def test_a_translation_is_split_as_its_language_is(translation, words):
    assert translated(translation) == [words]


def test_common_chinese_words_are_not_joined_by_chance():
    chance, words = random.Random(0), ["大", "狗", "鱼", "水", "树", "房子"]
    rows = [chance.sample(words, 3) for _ in range(100)]
    assert translated(*map("".join, rows)) == list(map(" ".join, rows))


@pytest.mark.parametrize("translation", ["หมากินข้าว", "ឆ្កែស៊ីបាយនៅផ្ទះ", "ခွေးထမင်းစားတယ်", "ཁྱིས་ཟ་མ་ཟ་གི་འདུག"])
def test_a_script_that_cannot_be_split_is_refused(translation):
    with pytest.raises(UserError, match=r"line 0: .* cannot split"):
        translated(translation)


def made_rows(count=30):
    """As alignments.tsv has them: phones made from the text, and concepts from the translation."""
    return [
        {
            "text": row["phones"].replace(" ", "").replace("|", " ").capitalize() + ".",
            "translation": f"The {row['concepts']}",
            "phones": row["phones"],
            "concepts": " ".join(sorted(["the", *row["concepts"].split()])),
        }
        for row in toy_rows(count)
    ]


@pytest.mark.parametrize("language", [None, "letters"])
@pytest.mark.parametrize(
    ("column", "edit"),
    [
        ("text", lambda text: text.replace("a", "e", 1)),
        ("text", lambda text: text.replace(" ", "", 1)),
        ("text", lambda text: "Simba analala."),
        ("translation", lambda text: f"{text} too"),
        ("translation", lambda text: "A lion sleeps"),
    ],
)
def test_an_edit_that_would_be_overruled_is_refused_by_row(language, column, edit):
    rows = made_rows()
    assert len(load(path=write_table(rows), language=language).corpus.utterances) == 30
    rows[3][column] = edit(rows[3][column])
    with pytest.raises(UserError, match=rf"^[^,]*, line 5: .* from the {column}"):
        load(path=write_table(rows), language=language)


def test_an_edit_is_noticed_in_a_table_of_one_row():
    with pytest.raises(UserError, match="line 2: the phones seem made"):
        table("text\tphones", "simba mdogo\tm b w a | m k u b w a")


@pytest.mark.parametrize("language", [None, "en-gb"])
def test_an_edit_is_noticed_beside_espeaks_phones(language):
    texts = [f"a {size} {thing} runs" for size in ("big", "small") for thing in ("dog", "horse", "girl")]
    phones = [" | ".join(map(" ".join, words)) for words in Transcriber("en-gb")(texts)]
    rows = [{"text": t, "phones": p, "segmented": p} for t, p in zip(texts, phones, strict=True)]
    rows[1]["text"] = "a big house runs"
    with pytest.raises(UserError, match=r"^[^,]*, line 3: the phones"):
        load(path=write_table(rows), language=language)


@pytest.mark.parametrize(
    ("column", "own"),
    [
        ("phones", lambda cell: cell.replace("n y", "ɲ")),
        ("phones", lambda cell: cell.replace("k", "c")),
        ("phones", lambda cell: cell.upper().replace("A", "AH0")),
        ("phones", lambda cell: cell.replace(" | ", " ")),
        ("concepts", lambda cell: cell.replace("the", "")),
        ("concepts", lambda cell: cell.replace("house", "hous")[:12] if "house" in cell else cell.upper()),
    ],
)
def test_columns_of_a_tables_own_are_no_edits(column, own):
    rows = [row | {column: own(row[column])} for row in made_rows()]
    read = load(path=write_table(rows), language="letters").corpus.utterances
    assert [u.phones for u in read] == [tuple(row["phones"].replace("|", "").split()) for row in rows]


def marked_after(hidden):
    """Each row's number of words and its ends. The first `hidden` of 1,000 rows lose their boundaries."""
    chance = random.Random(0)
    lexicon = ["".join(chance.choices("ptkmnslaeiou", k=chance.randint(2, 6))) for _ in range(200)]
    weights = [1 / rank for rank in range(1, 201)]
    rows = [chance.choices(lexicon, weights, k=chance.randint(1, 4)) for _ in range(1000)]
    utterances = [Utterance(str(n), Source("here")) for n in range(1000)]
    for n, (u, words) in enumerate(zip(utterances, rows, strict=True)):
        u.set_transcript(words, marked=len(words) > 1 and n >= hidden)
    mark_single_words(utterances)
    return [(len(words), u.reference.word_ends) for words, u in zip(rows, utterances, strict=True)]


def test_in_a_marked_corpus_a_row_with_no_boundary_is_one_word():
    assert all(len(ends) == count for count, ends in marked_after(0))


@pytest.mark.parametrize("hidden", [30, 500, 990, 1000])
def test_unsegmented_rows_stay_out(hidden):
    rows = marked_after(hidden)
    assert all(ends is None or len(ends) == count for count, ends in rows)
    single = [ends is not None for count, ends in rows if count == 1]
    assert sum(single) > 0.95 * len(single) if hidden == 30 else not any(single)


@pytest.mark.parametrize(
    "lines", [["text", "mbwa anakula", "paka analala", "simba"], ["phones", "p a | t a k a", "m a"]]
)
def test_a_table_gets_its_one_word_rows_marked(lines):
    last = table(*lines, language="letters")[-1]
    assert last.reference.word_ends == (len(last.phones),)
