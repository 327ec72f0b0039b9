"""People reading captions aloud: Flickr8k Audio (Harwath and Glass 2015) and SpokenCOCO (Hsu et al. 2021).

Neither has splits of its own images, so each is added to a corpus that another reader has read.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from phonvis.data.corpus import Corpus
from phonvis.data.delimited import read_text
from phonvis.data.readers.download import Download
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import UserError, some

FLICKR_CAPTIONS = "wav2capt.txt"
FLICKR_SPEAKERS = "wav2spk.txt"
COCO_FILES = ("SpokenCOCO_train.json", "SpokenCOCO_val.json")
# COCO names an image COCO_val2014_000000325114.jpg in 2014, and 000000325114.jpg in 2017.
COCO_PREFIX = re.compile(r"^(.*/)?(COCO_[a-z]+2014_)?")


class SpokenCaption(BaseModel, str_strip_whitespace=True):
    text: str
    speaker: str
    uttid: str
    wav: str  # From the folder of the JSON file.


class Picture(BaseModel, str_strip_whitespace=True):
    image: str
    captions: list[SpokenCaption]


class Content(BaseModel):
    data: list[Picture]


def add_recordings(corpus: Corpus, folder: Path) -> None:
    """Keep the captions that the download in `folder` has a recording of."""
    download = Download(folder, "data.audio")
    written = corpus.utterances
    if download.require(FLICKR_CAPTIONS, *COCO_FILES).name.lower() == FLICKR_CAPTIONS:
        corpus.utterances = _flickr8k_audio(written, download)
        lost = [u.id for u in written if not u.source.audio]
        kind = "captions"
    else:
        corpus.utterances = _spoken_coco(written, download)
        lost = sorted({u.group for u in written} - {u.group for u in corpus.utterances})
        kind = "images"
    if not corpus.utterances:
        raise UserError(f"{download.setting} has no recording for this corpus's images. Check data.path.")
    if lost:
        corpus.notes.append(f"{len(lost):,} {kind} have no recording and are left out: {some(lost, 3)}.")


def _flickr8k_audio(captions: list[Utterance], download: Download) -> list[Utterance]:
    """A caption's id is its image and its number, which wav2capt.txt gives for each recording."""
    listing = download.require(FLICKR_CAPTIONS)
    folders = download.folders("wavs")
    if not folders:
        raise UserError(f"{download.setting} has no folder wavs. Give the folder as downloaded.")
    speakers: dict[str, str] = {}
    if file := download.file(FLICKR_SPEAKERS):
        speakers = {wav: speaker for _, (wav, speaker) in _records(file, r"(\S+)\s+(\S+)", "a_0.wav 17")}
    by_id = {u.id: u for u in captions}
    for origin, (wav, image, number) in _records(listing, r"(\S+)\s+(\S+)\s+#(\d+)", "a_0.wav a.jpg #0"):
        if caption := by_id.get(f"{image}#{number}"):
            if caption.source.audio:
                raise UserError(f"{origin}: {caption.id} is also at {caption.origin}. Remove one of them.")
            source = caption.source
            source.origin, source.audio, source.speaker = origin, folders[0] / wav, speakers.get(wav)
    return [u for u in captions if u.source.audio]


def _records(path: Path, pattern: str, example: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    text = read_text(path)
    if not text.strip():
        raise UserError(f"{path} is empty. Download it again.")
    for number, line in enumerate(text.split("\n"), 1):
        origin = f"{path}, line {number}"
        if found := re.fullmatch(pattern, line.strip()):
            yield origin, found.groups()
        elif line.strip():
            raise UserError(f"{origin}: this is not like '{example}'. Give the file as it was published.")


def _spoken_coco(captions: list[Utterance], download: Download) -> list[Utterance]:
    """Its records have their own text, so they take the place of the written captions."""
    by_image = {COCO_PREFIX.sub("", u.group): u for u in captions}
    utterances: dict[str, Utterance] = {}
    for file in map(download.require, COCO_FILES):
        for picture in _pictures(file):
            written = by_image.get(COCO_PREFIX.sub("", picture.image))
            if written is None:
                continue
            for spoken in picture.captions:
                origin = f"{file}, {spoken.uttid}"
                if spoken.uttid in utterances:
                    raise UserError(f"{origin}: two captions have this uttid. Remove one of them.")
                source = Source(
                    origin,
                    text=" ".join(spoken.text.split()),
                    image=written.source.image,
                    audio=file.parent / spoken.wav,
                    speaker=spoken.speaker,
                )
                utterances[spoken.uttid] = Utterance(spoken.uttid, source, written.split)
    return list(utterances.values())


def _pictures(file: Path) -> list[Picture]:
    try:
        return Content.model_validate_json(read_text(file)).data
    except ValidationError as error:
        fault = error.errors()[0]
        where = ", ".join([str(file), *map(str, fault["loc"])])
        raise UserError(f"{where}: {fault['msg']}. Give SpokenCOCO's file as it was published.") from None
