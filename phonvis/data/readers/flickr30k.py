"""Flickr30k (Young, Lai, Hodosh and Hockenmaier 2014), in its official layout or Kaggle's."""

from pathlib import Path

from phonvis.data.corpus import Corpus
from phonvis.data.readers import flickr
from phonvis.data.readers.download import Download


def read(*, path: Path) -> Corpus:
    download = Download(path, or_file=True)
    captions = flickr.read_captions(
        download.given or download.require("results_20130124.token", "results.csv", "captions.txt")
    )
    corpus = Corpus(captions, download.folders(*flickr.FLICKR30K_IMAGES))
    flickr.apply_lists(corpus, flickr.read_lists(download, flickr.FLICKR30K_LISTS))
    return corpus
