"""Flickr30k Entities (Plummer et al. 2017): each phrase that has a bounding box gets a WordNet concept."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from pydantic import PositiveInt

from phonvis.data.corpus import Corpus
from phonvis.data.delimited import read_text
from phonvis.data.readers import flickr
from phonvis.data.readers.download import Download
from phonvis.data.readers.wordnet import WordNet
from phonvis.data.utterance import NULL, Source, Utterance
from phonvis.errors import UserError

PHRASE = re.compile(r"\[/EN#(\d+)\S* ([^\[\]]*)\]")


def read(*, path: Path, lists: Path | None, wordnet: Path, min_count: PositiveInt) -> Corpus:
    """With Flickr8k's split `lists`, it gives Wang and Hasegawa-Johnson's rows: one caption an image."""
    download = Download(path)
    inner = None if download.folders("Sentences") else download.file("annotations.zip")
    annotations = Download(inner) if inner else download
    sentences = next(iter(annotations.folders("Sentences")), None)
    if sentences is None or not (boxes := sentences.with_name("Annotations")).is_dir():
        raise UserError(f"data.path={path} has no Sentences and Annotations folders. Give it as downloaded.")
    flickr8k = Download(lists, "data.lists") if lists else download
    paper = flickr.read_lists(flickr8k, flickr.FLICKR8K_LISTS)
    if lists and not paper:
        raise UserError(
            f"data.lists={lists} has no {flickr.FLICKR8K_LISTS['train']}. Give Flickr8k's folder."
        )
    names = {image.partition("_")[0]: image for image in paper}
    utterances, entities = [], []
    for file in sorted(sentences.glob("[0-9]*.txt")):
        if paper and file.stem not in names:
            continue
        lines = [(number, line) for number, line in enumerate(read_text(file).split("\n"), 1) if line.strip()]
        for count, (number, line) in enumerate(lines[:1] if paper else lines):
            image = names.get(file.stem, f"{file.stem}.jpg")
            row_id = file.stem if paper else f"{file.stem}#{count}"
            text = " ".join(PHRASE.sub(r"\2", line).split())
            if "[/EN#" in text:
                raise UserError(f"{file}, line {number}: a phrase has no closing bracket. Download it again.")
            utterances.append(Utterance(row_id, Source(f"{file}, line {number}", text=text, image=image)))
            entities.append((boxes / f"{file.stem}.xml", PHRASE.split(line)))
    folders = (
        flickr8k.folders(*flickr.FLICKR8K_IMAGES) if paper else download.folders(*flickr.FLICKR30K_IMAGES)
    )
    corpus = Corpus(list(utterances), folders)
    flickr.apply_lists(corpus, paper or flickr.read_lists(download, flickr.FLICKR30K_LISTS))

    def add_concepts() -> None:
        nouns, boxed = WordNet(wordnet), {file: _boxed(file) for file in dict(entities)}
        rows = [_phrases(parts, boxed[file], nouns) for file, parts in entities]
        counts = Counter(label for phrases in rows for label in {label for _, label in phrases})
        for utterance, phrases in zip(utterances, rows, strict=True):
            kept = tuple((text, label if counts[label] >= min_count else NULL) for text, label in phrases)
            utterance.reference.phrases = kept
            utterance.source.concepts = tuple({label for _, label in kept} - {NULL})

    corpus.add_concepts = add_concepts
    return corpus


def _boxed(path: Path) -> set[str]:
    """The entities that have a bounding box. Entity 0 stands for every phrase that is not visual."""
    try:
        objects = ElementTree.fromstring(read_text(path)).iter("object")
    except ElementTree.ParseError as error:
        raise UserError(f"{path}: broken XML ({error}). Download it again.") from None
    boxed = (thing for thing in objects if thing.find("bndbox") is not None)
    return {(name.text or "").strip() for thing in boxed for name in thing.iter("name")} - {"0"}


def _phrases(parts: list[str], boxed: set[str], nouns: WordNet) -> list[tuple[str, str]]:
    """`parts` is plain text, then an entity's number and its phrase, then plain text again, and so on."""
    phrases = [(parts[0], NULL)]
    for entity, text, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        known = filter(None, map(nouns.concept, reversed(text.split()))) if entity in boxed else iter(())
        phrases += [(text, next(known, NULL)), (after, NULL)]
    return [(text.strip(), label) for text, label in phrases if text.strip()]
