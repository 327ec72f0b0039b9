"""Flickr8k (Hodosh, Young and Hockenmaier 2013), in its official layout or Kaggle's."""

from pathlib import Path

from phonvis.data.corpus import Corpus
from phonvis.data.readers import flickr
from phonvis.data.readers.download import Download
from phonvis.data.readers.spoken_captions import add_recordings


def read(*, path: Path, audio: Path | None = None) -> Corpus:
    download = Download(path, or_file=True)
    file = download.given or download.require("Flickr8k.token.txt", "captions.txt")
    captions = flickr.read_captions(file, own_numbers=audio is not None)
    corpus = Corpus(captions, download.folders(*flickr.FLICKR8K_IMAGES))
    flickr.apply_lists(corpus, flickr.read_lists(download, flickr.FLICKR8K_LISTS))
    if audio:
        add_recordings(corpus, audio)
    return corpus
