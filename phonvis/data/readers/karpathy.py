"""Karpathy and Fei-Fei's (2015) splits of COCO, Flickr8k and Flickr30k: one JSON file each."""

import unicodedata
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from phonvis.data.corpus import Corpus
from phonvis.data.delimited import read_text
from phonvis.data.readers import flickr
from phonvis.data.readers.download import Download
from phonvis.data.readers.spoken_captions import add_recordings
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import UserError, some

FILES = ("dataset_coco.json", "dataset_flickr8k.json", "dataset_flickr30k.json", "dataset.json")

# An accent written as a JSON escape is not composed when the file is read.
Text = Annotated[str, AfterValidator(lambda text: unicodedata.normalize("NFC", text.strip()))]


class Sentence(BaseModel):
    raw: Text


class Picture(BaseModel):
    filename: Annotated[Text, Field(min_length=1)]
    filepath: Text | None = None  # COCO's folder: train2014 or val2014.
    split: Literal["train", "restval", "val", "test"]
    sentences: list[Sentence]


class Content(BaseModel):
    images: list[Picture]


def read(
    *,
    path: Path,
    dataset: Literal["coco", "flickr8k", "flickr30k"] | None,
    restval: bool,
    audio: Path | None = None,
) -> Corpus:
    """Images go by their file names, as in the corpora's own readers. The file's numeric ids are not used."""
    download = Download(path, or_file=True)
    file = download.given or _choose_file(download, dataset)
    pictures = _read_pictures(file)
    corpus = Corpus([], _image_folders(download, pictures))
    for picture in pictures:
        if picture.split == "restval" and not restval:
            continue
        split = "train" if picture.split == "restval" else picture.split
        for number, sentence in enumerate(picture.sentences):
            origin = f"{file}, {picture.filename}, sentence {number + 1}"
            source = Source(origin, text=" ".join(sentence.raw.split()), image=picture.filename)
            corpus.utterances.append(Utterance(f"{picture.filename}#{number}", source, split))
    if spare := sum(picture.split == "restval" for picture in pictures):
        corpus.notes.append(f"The {spare:,} restval images are {'in train' if restval else 'left out'}.")
    if bare := [picture.filename for picture in pictures if not picture.sentences]:
        corpus.notes.append(f"{len(bare):,} images have no sentences: {some(bare)}.")
    if audio:
        add_recordings(corpus, audio)
    return corpus


def _choose_file(download: Download, dataset: str | None) -> Path:
    if dataset:
        return download.require(f"dataset_{dataset}.json")
    if len(found := [name for name in FILES if download.file(name)]) > 1:
        raise UserError(
            f"{download.setting} holds {some(found)}. Give one file, "
            "or add data.dataset=coco, flickr8k or flickr30k."
        )
    return download.require(*FILES)


def _read_pictures(file: Path) -> list[Picture]:
    try:
        pictures = Content.model_validate_json(read_text(file)).images
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        where = f"{file}, {place.removeprefix('.')}" if place else file
        raise UserError(f"{where}: {fault['msg']}. Give Karpathy's JSON file as it was published.") from None
    first: dict[str, int] = {}
    for index, picture in enumerate(pictures):
        if first.setdefault(picture.filename, index) != index:
            raise UserError(
                f"{file}, images[{index}]: {picture.filename} is also images[{first[picture.filename]}]. "
                "Keep one record for each image."
            )
    return pictures


def _image_folders(download: Download, pictures: list[Picture]) -> list[Path]:
    """Those that are at hand come first. The others' names say where to look under `data.images`."""
    names = sorted({picture.filepath for picture in pictures if picture.filepath})
    names = names or [*flickr.FLICKR8K_IMAGES, *flickr.FLICKR30K_IMAGES]
    folders = [*download.folders(*names), download.root, *(download.root / name for name in names)]
    return list(dict.fromkeys(folders))
