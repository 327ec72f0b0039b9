"""Files of word pairs with a similarity rating: MEN, SimLex-999, WordSim-353, or one's own."""

import math
import re
from pathlib import Path

from phonvis.data.corpus import Ratings
from phonvis.data.delimited import Layout, read_rows
from phonvis.errors import UserError

LAYOUT = Layout(
    names={
        "word1": ["w1", "first"],
        "word2": ["w2", "second"],
        "score": ["SimLex999", "Human (mean)", "similarity", "rating", "relatedness", "sim"],
    },
    required=[["word1"], ["word2"], ["score"]],
    bare={
        "word1": r"[^\t,;|]+",
        "word2": r"[^\t,;|]+",
        "score": r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?",
    },
)
PART_OF_SPEECH = re.compile(r"-[nvj]$")  # As in MEN's lemma form: sun-n.


def read_ratings(path: Path) -> Ratings:
    pairs, scores = [], []
    for origin, cells in read_rows(path, LAYOUT):
        if not (cells["word1"] and cells["word2"]):
            raise UserError(f"{origin}: a word is missing. Give two words and a score.")
        try:
            score = float(cells["score"].replace(",", "."))
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise UserError(
                f"{origin}: the score '{cells['score']}' is not a number. Mend or remove the row."
            )
        pairs.append((cells["word1"], cells["word2"]))
        scores.append(score)
    if not pairs:
        raise UserError(f"{path} has no rated pairs.")
    if all(PART_OF_SPEECH.search(word) for pair in pairs for word in pair):
        pairs = [(first[:-2], second[:-2]) for first, second in pairs]
    return Ratings(path.name, pairs, scores, path.absolute())
