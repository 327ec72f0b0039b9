"""`python -m phonvis.sample_corpus FOLDER`: a small corpus of synthetic Swahili, to try phonvis on."""

import argparse
import itertools
import random
import shutil
from pathlib import Path

from phonvis.data.delimited import write_rows
from phonvis.data.speech import synthesis
from phonvis.data.utterance import Source, Utterance

SENTENCES = 240
TRANSCRIBED = 80
WORDS_A_MINUTE = (160, 180)
VOICES = {"train": ("m1", "m3", "f2")}
# People and animals are all of one noun class, so every verb has the same prefix.
SUBJECTS = {
    "mtoto": "child",
    "mwalimu": "teacher",
    "mkulima": "farmer",
    "mgeni": "guest",
    "daktari": "doctor",
    "dereva": "driver",
    "bibi": "grandmother",
    "rafiki": "friend",
}
VERBS = {
    "anaona": "sees",
    "anataka": "wants",
    "ananunua": "buys",
    "anauza": "sells",
    "anabeba": "carries",
    "anatafuta": "seeks",
}
OBJECTS = {
    "samaki": "fish",
    "maji": "water",
    "chakula": "food",
    "mkate": "bread",
    "sukari": "sugar",
    "maziwa": "milk",
    "chumvi": "salt",
    "mchele": "rice",
}
TIMES = {"": "", "leo": "today", "sasa": "now", "tena": "again"}


def write(folder: Path) -> None:
    """One recording, and a table of its sentences. All are translated, and a third are transcribed."""
    possible = list(itertools.product(*(words.items() for words in (SUBJECTS, VERBS, OBJECTS, TIMES))))
    utterances = []
    for number, pairs in enumerate(random.Random(0).sample(possible, SENTENCES), 1):
        swahili, english = (" ".join(words).strip() for words in zip(*pairs, strict=True))
        utterances.append(Utterance(str(number), Source("", text=swahili, translation=f"The {english}.")))
    synthesis.speak(utterances, "sw", WORDS_A_MINUTE, VOICES)

    sources = [utterance.source for utterance in utterances]
    (recording,) = {source.audio for source in sources if source.audio}
    folder.mkdir(parents=True)
    shutil.copyfile(recording, folder / "synthetic.flac")
    rows = [
        {
            "audio": "synthetic.flac",
            "start": source.start,
            "end": source.end,
            "speaker": source.speaker,
            "text": source.text if number < TRANSCRIBED else "",
            "translation": source.translation,
        }
        for number, source in enumerate(sources)
    ]
    write_rows(folder / "sentences.tsv", rows)


def main() -> None:
    parser = argparse.ArgumentParser("python -m phonvis.sample_corpus")
    parser.add_argument("folder", type=Path, help="a new folder for the recording and its table")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} exists already. Give the name of a new folder.")
    write(folder)
    print(f"Wrote {SENTENCES} made-up Swahili sentences in {folder}. The speech is synthetic.")


if __name__ == "__main__":
    main()
