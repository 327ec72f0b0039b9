"""Flickr8k (Hodosh, Young and Hockenmaier 2013), in its official layout or Kaggle's."""

from pathlib import Path

from phonvis.data.corpus import Corpus
from phonvis.data.readers import flickr
from phonvis.data.readers.download import Download


def read(*, path: Path) -> Corpus:
    download = Download(path, or_file=True)
    captions = flickr.read_captions(download.given or download.require("Flickr8k.token.txt", "captions.txt"))
    corpus = Corpus(captions, download.folders(*flickr.FLICKR8K_IMAGES))
    flickr.apply_lists(corpus, flickr.read_lists(download, flickr.FLICKR8K_LISTS))
    return corpus
