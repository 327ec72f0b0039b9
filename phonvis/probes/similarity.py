"""Do the cosines between words follow their meaning (ratings) or their form (edit distance)?"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import torch
from pydantic import PositiveInt
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn.functional import normalize

from phonvis.data.corpus import Ratings
from phonvis.data.schema import UNK
from phonvis.data.subset import Subset
from phonvis.data.text import spelling
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import checked
from phonvis.metrics.bootstrap import estimate, spearman
from phonvis.nn.encoders import Encoder
from phonvis.probes.base import Findings, Material, Probe, Unsupported, utterance_states
from phonvis.probes.frames import frozen_layers, say_words

LEAST_PAIRS = 20
CORPUS_WORDS = 750  # With no ratings, pairs are drawn from this many words. Both sizes are MEN's.
CORPUS_PAIRS = 3000
SHOWN_WORDS = 200
NEIGHBOURS = 5
SYNTHETIC_ALIASES = {f"human{pairs}": f"synthetic{pairs}" for pairs in ("", "_frequent", "_known", "_seen")}
NO_RATINGS = (
    "No ratings, so only edit distance is measured, on the corpus's commonest words. Add similarity=FILE; "
    "MEN (Bruni, Tran and Baroni 2014) is at https://staff.fnwi.uva.nl/e.bruni/MEN"
)


class Pairs:
    """Words as one-word utterances, and the pairs of them to compare."""

    def __init__(self, material: Material, ratings: Ratings | None) -> None:
        schema, counts = material.fit.schema, material.word_counts
        if ratings:
            pairs = list(ratings.pairs)
        else:
            known = [
                word
                for word, _ in counts.most_common()
                if schema.unit != "words" or word in schema.vocabulary.ids
            ]
            every = list(combinations(known[:CORPUS_WORDS], 2))
            pairs = [every[i] for i in np.random.default_rng(0).permutation(len(every))[:CORPUS_PAIRS]]
        # A corpus with no text has words that are strings of phones.
        written = _has_text(material) or bool(ratings and schema.language)
        if written:
            pairs = [
                (spelling.normalise(a, schema.language), spelling.normalise(b, schema.language))
                for a, b in pairs
            ]
        self.words = list(dict.fromkeys(word for pair in pairs for word in pair))
        utterances = [
            Utterance(word, Source(f"the word '{word}'", text=word if written else None))
            for word in self.words
        ]
        transcriber = schema.transcriber
        if not written:
            for utterance in utterances:
                utterance.set_transcript([utterance.id.split()])
        elif schema.language:
            transcriber.transcribe(utterances)
        if schema.unit == "words":
            transcriber.read_words(utterances)
        elif schema.unit == "frames":
            say_words(utterances, schema)
        self.subset, self.transcribed = Subset(utterances, schema), not written or bool(schema.language)
        self.rows, places = self.subset.rows, {word: place for place, word in enumerate(self.words)}
        self.first, self.second = (
            np.array([[places[word] for word in pair] for pair in pairs], int).reshape(-1, 2).T
        )
        self.scores = np.array(ratings.scores) if ratings else None
        self.counts = np.array(
            [min((counts[w] for w in transcriber.words(u)), default=0) for u in utterances]
        )
        self.has_unknown = [schema.unit != "frames" and UNK in tokens for tokens in self.rows.tokens]
        unknown = np.array(self.has_unknown) | np.array([len(tokens) == 1 for tokens in self.rows.tokens])
        unknown = unknown.astype(int)
        self.unknown = unknown[self.first] + unknown[self.second]  # How many of each pair's two words.

    def distances(self) -> np.ndarray | None:
        """Levenshtein distance over phones, divided by the longer length."""
        if not self.transcribed:
            return None
        phones = [u.phones for u in self.subset.utterances]
        return np.array(
            [
                Levenshtein.normalized_distance(phones[a], phones[b])
                for a, b in zip(self.first, self.second, strict=True)
            ]
        )

    def cosines(self, states: Tensor) -> np.ndarray:
        # Words that the model reads alike share a vector, so that rounding cannot order their pairs.
        places: dict[bytes, int] = {}
        same = np.array(
            [places.setdefault(tokens.tobytes(), place) for place, tokens in enumerate(self.rows.tokens)]
        )
        first, second, vectors = same[self.first], same[self.second], normalize(states.double())
        return np.where(first == second, 1, (vectors[first] * vectors[second]).sum(1).numpy())


class SimilarityProbe(Probe):
    title = "Word similarity"
    uses_ratings = True
    view = "nearest_words"

    @checked("probes.similarity")
    def __init__(
        self, *, frequent: PositiveInt, known: PositiveInt, frozen_layers: list[PositiveInt] | None = None
    ) -> None:
        self.frozen_layers = frozen_layers
        self.least = {"human": 0, "human_frequent": frequent, "human_known": known, "human_seen": 1}

    def measure(self, encoder: Encoder, material: Material) -> Findings:
        pairs, findings = self._pairs(material)
        layers = utterance_states(encoder, pairs.subset)
        for layer, states in enumerate(layers, 1):
            findings.add(f"layer_{layer}", self._of_layer(states, pairs, material.quick))
        if not material.quick:
            findings.examples = _neighbours(pairs, layers)
        return findings

    def baselines(self, material: Material) -> dict[str, float]:
        """How far form alone goes: minus the edit distance, in place of the cosine."""
        pairs, findings = self._pairs(material)[0], Findings()
        if (distances := pairs.distances()) is not None:
            findings.add("form_alone", self._against_ratings(-distances, pairs, quick=False))
        if material.fit.schema.unit == "frames":
            for name, clips in frozen_layers(self.frozen_layers, pairs.subset):
                means = torch.stack([clip.mean(0) for clip in clips])
                # A few of a frozen encoder's features are so large that they would decide every cosine.
                standard = (means - means.mean(0)) / means.std(0).clamp(min=1e-6)
                findings.add(name, self._of_layer(standard, pairs, quick=False))
        return findings.figures

    def _of_layer(self, states: Tensor, pairs: Pairs, quick: bool) -> dict[str, float]:
        cosines = pairs.cosines(states)
        findings = Findings(self._against_ratings(cosines, pairs, quick))
        if (distances := pairs.distances()) is not None:
            findings.add("edit_distance", _correlate(cosines, distances, quick))
        return findings.figures

    def _pairs(self, material: Material) -> tuple[Pairs, Findings]:
        schema, ratings, written = material.fit.schema, material.ratings, _has_text(material)
        if schema.unit == "phones" and written and not schema.language:
            raise Unsupported("the corpus has its own phones, and none for single words of its text")
        if schema.unit == "frames" and not (schema.transcriber.espeak_version and (written or ratings)):
            raise Unsupported(
                "its words are synthesised, which needs text and an eSpeak voice as data.language"
            )
        pairs, notes = Pairs(material, ratings), [NO_RATINGS]
        if ratings and not schema.language and not written and pairs.unknown.mean() > 1:
            pairs = Pairs(material, None)
            notes = [
                f"{ratings.source} is not used: with no data.language, its words must be "
                "the corpus's phones, between spaces."
            ]
        elif ratings:
            sizes = ", ".join(f"{name.removeprefix('human_')} {n}+" for name, n in self.least.items() if n)
            notes = [
                f"Spearman's ρ of cosines with {ratings.source}, and with edit distance; n counts pairs. "
                f"Both words occur in training: {sizes} times.",
            ]
        if not pairs.words:
            raise Unsupported(
                "the corpus has neither text nor word boundaries, and there are no ratings that it can read"
            )
        if schema.unit == "phones" and pairs.unknown.mean() > 1:
            raise Unsupported(
                f"most words, as data.language={schema.language} has them, hold phones that the model lacks"
            )
        notes.append(
            "Each word is said alone by one synthetic voice, which is not heard in training."
            if schema.unit == "frames"
            else f"Coverage: the model knows all the {schema.unit} of {(pairs.unknown == 0).sum():,} of the "
            f"{len(pairs.first):,} pairs. In {(pairs.unknown == 2).sum():,}, both words have an UNK."
        )
        return pairs, Findings(
            notes=notes, aliases=SYNTHETIC_ALIASES if ratings and ratings.synthetic else {}
        )

    def _against_ratings(self, values: np.ndarray, pairs: Pairs, quick: bool) -> dict[str, float]:
        findings, rarer = Findings(), np.minimum(pairs.counts[pairs.first], pairs.counts[pairs.second])
        if pairs.scores is not None:
            for name, least in self.least.items():
                findings.add(name, _correlate(values[rarer >= least], pairs.scores[rarer >= least], quick))
        return findings.figures


def _has_text(material: Material) -> bool:
    return any(u.source.text for u in material.fit.utterances)


def _correlate(first: np.ndarray, second: np.ndarray, quick: bool) -> dict[str, float]:
    if len(first) < LEAST_PAIRS:
        return {"items": len(first)}
    return {**estimate("rho", spearman(first, second), len(first), not quick), "items": len(first)}


def _neighbours(pairs: Pairs, layers: Sequence[Tensor]) -> dict[str, list[list[str]]]:
    """The commonest words' nearest words, by layer."""
    known = [place for place, unknown in enumerate(pairs.has_unknown) if not unknown]
    known.sort(key=lambda place: -pairs.counts[place])
    shown, nearest = known[:SHOWN_WORDS], []
    for states in layers:
        cosines = normalize(states[shown]) @ normalize(states[known]).T
        nearest.append(
            cosines.fill_diagonal_(-torch.inf).argsort(1, descending=True)[
                :, : min(NEIGHBOURS, len(known) - 1)
            ]
        )
    return {
        pairs.words[place]: [[pairs.words[known[other]] for other in layer[row]] for layer in nearest]
        for row, place in enumerate(shown)
    }
