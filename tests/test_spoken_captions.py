"""The layouts are those of the published downloads. A reader opens no recording, so there are none."""

import json

import pytest

from phonvis.data.readers import coco, flickr8k, karpathy
from phonvis.errors import UserError

SPLIT_LISTS = {"trainImages": "a.jpg", "devImages": "b.jpg", "testImages": "c.jpg"}


@pytest.fixture
def flickr(tmp_path):
    (text := tmp_path / "text").mkdir()
    captions = [f"{image}.jpg#{n}\tcaption {n} of {image}\n" for image in "abc" for n in (1, 0)]
    (text / "Flickr8k.token.txt").write_text("".join(captions))
    for name, image in SPLIT_LISTS.items():
        (text / f"Flickr_8k.{name}.txt").write_text(image)
    (audio := tmp_path / "download" / "flickr_audio" / "wavs").mkdir(parents=True)
    recorded = [(image, n) for image in "cbaz" for n in (0, 1) if (image, n) != ("b", 1)]
    (audio.parent / "wav2capt.txt").write_text("".join(f"{i}_{n}.wav {i}.jpg #{n}\r\n" for i, n in recorded))
    (audio.parent / "wav2spk.txt").write_text("".join(f"{i}_{n}.wav {7 + n}\n" for i, n in recorded))
    return text, audio


def test_flickr8k_audio_pairs_each_recording_with_its_caption_by_number(flickr, tmp_path):
    text, wavs = flickr
    corpus = flickr8k.read(path=text, audio=tmp_path / "download")
    assert {u.source.audio: (u.source.text, u.source.speaker, u.split) for u in corpus.utterances} == {
        wavs / "a_0.wav": ("caption 0 of a", "7", "train"),
        wavs / "a_1.wav": ("caption 1 of a", "8", "train"),
        wavs / "b_0.wav": ("caption 0 of b", "7", "val"),
        wavs / "c_0.wav": ("caption 0 of c", "7", "test"),
        wavs / "c_1.wav": ("caption 1 of c", "8", "test"),
    }
    assert corpus.notes == ["1 captions have no recording and are left out: b.jpg#1."]


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("a_0.wav a.jpg #0\na_1.wav a.jpg\n", "line 2: this is not like"),
        ("a_0.wav a.jpg #0\na_1.wav a.jpg #0\n", "line 2: a.jpg#0 is also at"),
        ("z_0.wav z.jpg #0\n", "no recording for this corpus's images"),
        ("\n", r"wav2capt\.txt is empty"),
    ],
)
def test_a_bad_listing_is_named(flickr, listing, message):
    text, wavs = flickr
    (wavs.parent / "wav2capt.txt").write_text(listing)
    with pytest.raises(UserError, match=message):
        flickr8k.read(path=text, audio=wavs.parent)


def test_a_folder_of_neither_corpus_is_refused(flickr):
    with pytest.raises(UserError, match=r"data\.audio=.* has no wav2capt\.txt or SpokenCOCO_train"):
        flickr8k.read(path=flickr[0], audio=flickr[0])


@pytest.fixture
def spoken_coco(tmp_path):
    (folder := tmp_path / "SpokenCOCO").mkdir()
    for part, numbers in {"train": range(1, 9), "val": range(9, 13)}.items():
        records = [
            {
                "image": f"{part}2014/COCO_{part}2014_{n:012}.jpg",
                "captions": [
                    {
                        "text": f"PICTURE {n}",
                        "speaker": s,
                        "uttid": f" {s}-{n} ",
                        "wav": f"wavs/{part}/0/{s}{n}.wav",
                    }
                    for s in "xy"
                ],
            }
            for n in numbers
        ]
        (folder / f"SpokenCOCO_{part}.json").write_text(json.dumps({"data": records}))
    return folder


def test_spoken_coco_takes_the_splits_and_names_of_coco_2017(spoken_coco, tmp_path):
    for part, numbers in {"train": range(1, 12), "val": (12, 13)}.items():
        images = [{"id": n, "file_name": f"{n:012}.jpg"} for n in numbers]
        captions = [{"id": n, "image_id": n, "caption": "written"} for n in numbers]
        content = json.dumps({"images": images, "annotations": captions})
        (tmp_path / f"captions_{part}2017.json").write_text(content)
    corpus = coco.read(path=tmp_path, year=None, audio=spoken_coco)
    assert len(corpus.utterances) == 24
    test = [
        (u.id, u.source.text, u.source.image, u.source.audio) for u in corpus.utterances if u.split == "test"
    ]
    assert test == [
        (f"{s}-12", "PICTURE 12", "000000000012.jpg", spoken_coco / f"wavs/val/0/{s}12.wav") for s in "xy"
    ]
    assert "1 images have no recording" in corpus.notes[-1]


def test_spoken_coco_takes_karpathys_splits(spoken_coco, tmp_path):
    images = [
        {"filename": f"COCO_val2014_{n:012}.jpg", "split": split, "sentences": [{"raw": "written"}]}
        for n, split in {9: "restval", 10: "test"}.items()
    ]
    (file := tmp_path / "dataset_coco.json").write_text(json.dumps({"images": images}))
    corpus = karpathy.read(path=file, dataset=None, restval=True, audio=spoken_coco)
    assert {u.id: u.split for u in corpus.utterances} == {
        "x-9": "train",
        "y-9": "train",
        "x-10": "test",
        "y-10": "test",
    }
    (spoken_coco / "SpokenCOCO_val.json").write_text('{"data": [{"image": "a.jpg"}]}')
    with pytest.raises(UserError, match=r"SpokenCOCO_val\.json, data, 0, captions: Field required"):
        karpathy.read(path=file, dataset=None, restval=True, audio=spoken_coco)
