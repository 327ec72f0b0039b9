"""A synthetic corpus: pictures of coloured shapes, with English captions, concepts and gold phrases."""

import math
import random
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw
from pydantic import PositiveInt

from phonvis.data.cache import cache_folder, digest, locked
from phonvis.data.corpus import Corpus, Ratings
from phonvis.data.utterance import NULL, Reference, Source, Utterance
from phonvis.files import replacing

SIDE = 96
CAPTIONS = 4
COLOURS = {
    "red": (220, 30, 30),
    "orange": (250, 140, 20),
    "yellow": (245, 225, 30),
    "green": (30, 160, 50),
    "blue": (30, 70, 220),
    "purple": (130, 40, 170),
    "pink": (250, 150, 200),
    "black": (15, 15, 15),
}
# Each shape's names, and its outline as the distance of each corner from the centre.
SHAPES = {
    "circle": (("circle", "ball", "disc"), [1.0] * 40),
    "square": (("square", "box", "block"), [1.1] * 4),
    "triangle": (("triangle", "wedge"), [1.15] * 3),
    "star": (("star",), [1.15, 0.45] * 5),
    "cross": (("cross", "plus"), [1.1, 1.1, 0.42] * 4),
    "flower": (("flower", "blossom"), [1.0, 1.0, 0.85, 0.3, 0.85] * 6),
}
SIZES = {14: ("small", "little", "tiny"), 21: ("big", "large", "huge")}
OPENINGS = ("", "", "there is", "we can see", "this picture shows", "here is", "look at")
LINKS = ("and", "next to", "beside", "near", "together with")
ENDINGS = ("", "", "", "on a plain background", "in the picture")


class Thing(NamedTuple):
    shape: str
    colour: str
    radius: int
    x: int
    y: int


def read(*, scenes: PositiveInt) -> Corpus:
    """A sixth of the `scenes` go to validation and a sixth to test."""
    utterances, pictures = [], {}
    for number in range(scenes):
        chance = random.Random(number)
        things = [
            Thing(shape, chance.choice(list(COLOURS)), chance.choice(list(SIZES)), x, chance.randint(25, 71))
            for shape, x in zip(chance.sample(list(SHAPES), 2), (24, 72), strict=True)
        ]
        image = f"scene-{number}.png"
        pictures[image] = things
        for caption in range(CAPTIONS):
            phrases = _describe(things, chance)
            source = Source(
                f"scene {number}",
                text=" ".join(text for text, _ in phrases),
                concepts=[thing.shape for thing in things],
                image=image,
            )
            split = {4: "val", 5: "test"}.get(number % 6, "train")
            utterances.append(Utterance(f"{image}#{caption}", source, split, Reference(phrases=phrases)))
    folder = cache_folder() / "scenes" / digest([SIDE, COLOURS, SHAPES, pictures])
    with locked(folder):
        for image, things in pictures.items():
            if not (folder / image).exists():
                _draw(things, folder / image)
    note = (
        f"data=scenes is synthetic: {scenes:,} generated pictures. Its figures say nothing of real language."
    )
    return Corpus(utterances, [folder], [note], _ratings())


def _describe(things: Sequence[Thing], chance: random.Random) -> tuple[tuple[str, str], ...]:
    def phrase(thing: Thing) -> tuple[str, str]:
        size = chance.choice(SIZES[thing.radius]) + " " if chance.random() < 0.6 else ""
        words = f"{size}{thing.colour} {chance.choice(SHAPES[thing.shape][0])}"
        article = chance.choice(["an" if words[0] in "aeiou" else "a"] * 2 + ["the", "one"])
        return f"{article} {words}", thing.shape

    first, second = chance.sample(list(things), 2)
    link = chance.choice([*LINKS, "to the left of" if first.x < second.x else "to the right of"])
    opening, ending = chance.choice(OPENINGS), chance.choice(ENDINGS)
    phrases = [(opening, NULL), phrase(first), (link, NULL), phrase(second), (ending, NULL)]
    return tuple(phrase for phrase in phrases if phrase[0])


def _draw(things: Sequence[Thing], path: Path) -> None:
    picture = Image.new("RGB", (2 * SIDE, 2 * SIDE), (235, 235, 235))
    for shape, colour, radius, x, y in things:
        outline = SHAPES[shape][1]
        angles = [math.tau * (corner - 0.5) / len(outline) + math.pi / 2 for corner in range(len(outline))]
        corners = [
            (2 * (x + radius * reach * math.cos(angle)), 2 * (y + radius * reach * math.sin(angle)))
            for reach, angle in zip(outline, angles, strict=True)
        ]
        ImageDraw.Draw(picture).polygon(corners, fill=COLOURS[colour])
    with replacing(path) as scratch:
        picture.reduce(2).save(scratch)


def _ratings() -> Ratings:
    """1 for synonyms, .2 to .8 for two values of one attribute (by hue, for colours), otherwise 0."""
    meanings: dict[str, tuple[str, object]] = {colour: ("colour", colour) for colour in COLOURS}
    meanings |= {name: ("shape", shape) for shape, (names, _) in SHAPES.items() for name in names}
    meanings |= {name: ("size", radius) for radius, names in SIZES.items() for name in names}

    def rate(first: str, second: str) -> float:
        if meanings[first] == meanings[second]:
            return 1.0
        if first in COLOURS and second in COLOURS:
            return 0.8 - 0.6 * math.dist(COLOURS[first], COLOURS[second]) / math.dist((0,) * 3, (255,) * 3)
        return 0.2 if meanings[first][0] == meanings[second][0] else 0.0

    pairs = list(combinations(meanings, 2))
    scores = [rate(*pair) for pair in pairs]
    return Ratings("synthetic ratings from the scenes' attributes", pairs, scores, synthetic=True)
