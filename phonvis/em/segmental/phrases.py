"""Fitting in three stages of leave-one-out EM, aligning, and scoring for retrieval."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import sparse

from phonvis.data.alignment import Alignment
from phonvis.em.segmental import grammar
from phonvis.em.segmental.decoding import decode
from phonvis.em.segmental.lattice import TINY, Posterior, infer, likely_tokens
from phonvis.em.segmental.lexicon import ANY_CONCEPT, Lexicon, Spans
from phonvis.em.segmental.settings import Settings
from phonvis.em.segmental.tokens import PackedPhones, Tokens

# The number of steps after which heads, and then phrases, join the model.
HEADS_FROM = 4
PHRASES_FROM = 7
# Less likely words are not counted. Higher values lose the long words in the first step.
MIN_PROBABILITY = 0.01
# Added to each likelihood ratio in `score_sets`, so that one unmentioned concept cannot rule out an image.
RATIO_FLOOR = 0.01


class PhraseModel:
    """A semi-Markov model of words and phrases, fitted to utterances and their sets of concepts.

    An utterance is an int array of one or more phones (ids from 0). Its concepts are an int array of distinct
    ids from 1, which may be empty.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        lengths = np.arange(1, settings.longest + 1)
        self._damping = np.exp(-settings.length_penalty * lengths**2.0)
        self._length_prior = np.where(lengths > 1, settings.word_bonus, 1.0)

        self.head_initial = False  # if so, everything below describes the reversed utterances
        self._objectives: list[float] = []
        self._transitions = grammar.word_transitions()
        self._count(PackedPhones.pack([]), Tokens.join([]))

    @property
    def converged(self) -> bool:
        # Three values, not two: leave-one-out EM is not monotonic, and one flat step can be a turning point.
        recent = self._objectives[PHRASES_FROM:][-3:]
        return len(recent) == 3 and max(recent) - min(recent) < self.settings.tolerance

    def step(self, phones: Sequence[np.ndarray], concepts: Sequence[np.ndarray], unit: float = 1.0) -> float:
        """One EM iteration. Returns the log weight of all paths per phone, each utterance left out in turn.

        That includes the length prior and the concepts' weights, so it compares only within a stage. Where
        the symbols are whole words, `unit` is their mean number of phones.
        """
        if len(phones) == 0:
            raise ValueError("there are no utterances to fit")
        corpus = PackedPhones.pack([self._orient(utterance) for utterance in phones])
        tokens, links, objective = self._expect(corpus, concepts)
        objective /= unit
        self._objectives.append(objective)
        self._transitions = grammar.reestimate(self._transitions, links)

        if len(self._objectives) == HEADS_FROM:
            tokens, self._transitions = grammar.seed_heads(tokens), grammar.head_transitions()
        elif len(self._objectives) == PHRASES_FROM:
            self.head_initial = grammar.is_head_initial(corpus, tokens)
            if self.head_initial:
                corpus, tokens = corpus.mirrored(), tokens.mirrored(corpus)
            tokens, self._transitions = grammar.seed_phrases(corpus, tokens), grammar.phrase_transitions()
        self._count(corpus, tokens)
        return objective

    def align(self, phones: Sequence[np.ndarray], concepts: Sequence[np.ndarray]) -> list[Alignment]:
        """Each utterance's labels, words and heads. One that was fitted is aligned without its own counts."""
        alignments = []
        for utterance, its_concepts in zip(phones, concepts, strict=True):
            _, posterior = self._infer(self._orient(utterance), its_concepts)
            alignments.append(decode(posterior, self.head_initial))
        return alignments

    def score(self, phones: Sequence[np.ndarray], concept_sets: Sequence[np.ndarray]) -> np.ndarray:
        return score_sets(concept_sets, lambda concepts: self.ratios(phones, concepts))

    def ratios(self, phones: Sequence[np.ndarray], concepts: np.ndarray) -> np.ndarray:
        """utterances × concepts: estimates of P(utterance | it names c) / P(utterance)."""
        found = [self._ratios(self._orient(utterance), concepts) for utterance in phones]
        return np.reshape(found, (len(phones), len(concepts)))

    def heads(self, n_symbols: int) -> sparse.csr_array:
        """symbols × concept ids: how often each heads each. It is for a model whose words are one symbol."""
        heads = self._tokens.select(self._tokens.concept > 0)
        cells = self._corpus.phones[heads.positions(self._corpus)], heads.concept
        return sparse.csr_array((heads.weight, cells), (n_symbols, heads.concept.max(initial=0) + 1), float)

    def state(self) -> dict[str, np.ndarray]:
        """All that fitting has changed. It includes the fitted phones, which spell the tokens."""
        return {
            "head_initial": np.array(self.head_initial),
            "objectives": np.array(self._objectives),
            "transitions": self._transitions,
            **{f"corpus_{name}": array for name, array in self._corpus._asdict().items()},
            **{f"token_{name}": array for name, array in self._tokens._asdict().items()},
        }

    def load(self, state: Mapping[str, np.ndarray]) -> None:
        """Take over the `state()` of a model with the same settings."""
        self.head_initial = bool(state["head_initial"])
        self._objectives = state["objectives"].tolist()
        self._transitions = np.array(state["transitions"])
        self._count(
            PackedPhones(*(np.array(state[f"corpus_{name}"]) for name in PackedPhones._fields)),
            Tokens(*(np.array(state[f"token_{name}"]) for name in Tokens._fields)),
        )

    def _count(self, corpus: PackedPhones, tokens: Tokens) -> None:
        self._corpus, self._tokens = corpus, tokens
        self._lexicon = Lexicon(corpus, tokens, self.settings.discount, self._damping)

    def _orient(self, phones: np.ndarray) -> np.ndarray:
        """The phones as the model reads them."""
        phones = np.asarray(phones)
        if len(phones) == 0 or phones.min() < 0:
            raise ValueError(f"an utterance needs at least one phone, with ids from 0, not {phones}")
        return np.array(phones[::-1] if self.head_initial else phones, np.int32)

    def _infer(self, phones: np.ndarray, concepts: np.ndarray) -> tuple[Spans, Posterior]:
        spans = self._lexicon.read(phones, _ids(concepts))
        # With no counts yet, words of all lengths need their chance.
        prior = self._length_prior if self._objectives else np.ones_like(self._length_prior)
        return spans, infer(spans, prior, self._transitions, self.settings)

    def _expect(
        self, corpus: PackedPhones, concepts: Sequence[np.ndarray]
    ) -> tuple[Tokens, np.ndarray, float]:
        """The E step: tokens, transition counts and the objective. Copies of an utterance share one vote."""
        _, groups = corpus.group_duplicates()
        votes = 1 / np.bincount(groups)[groups]
        found, links, log_weight = [], np.zeros_like(self._transitions), 0.0
        for phones, its_concepts, vote in zip(corpus.utterances(), concepts, votes, strict=True):
            _, posterior = self._infer(phones, its_concepts)
            found.append(likely_tokens(posterior, _ids(its_concepts), MIN_PROBABILITY))
            links += vote * posterior.links.sum(axis=0)
            log_weight += vote * posterior.log_weight

        utterance = np.repeat(np.arange(len(found)), [len(rows) for rows in found])
        rows = np.concatenate(found)
        tokens = Tokens._make([utterance, *rows[:, :-1].T.astype(np.int32), rows[:, -1] * votes[utterance]])
        return Tokens.join([tokens]), links, float(log_weight / (votes @ np.diff(corpus.offsets)))

    def _ratios(self, phones: np.ndarray, concepts: np.ndarray) -> np.ndarray:
        """For each concept, the mean of P(word | c) / P(word | any concept) over the utterance's heads.

        The heads are found without knowing the concepts. One more with a ratio of 0 keeps the mean defined.
        """
        spans, posterior = self._infer(phones, np.array([ANY_CONCEPT]))
        is_head = posterior.heads[:, :, 0]
        weights = np.where(is_head > MIN_PROBABILITY, is_head, 0) / (spans.by_concept[:, :, 0] + TINY)
        return self._lexicon.sum_by_concept(phones, spans, weights, concepts) / (1 + is_head.sum())


def score_sets(concept_sets: Sequence[np.ndarray], ratios: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """How well each set fits each utterance, shape (utterances, sets). Higher is better.

    A set's score is the sum over its concepts of log(RATIO_FLOOR + ratio). Above 0 is evidence for a concept.
    An empty set scores 0. `ratios` takes concepts, and gives utterances × concepts.
    """
    members = np.concatenate([np.zeros(0, np.int64), *concept_sets], dtype=np.int64, casting="unsafe")
    concepts, columns = np.unique(members, return_inverse=True)
    offsets = np.cumsum([0, *map(len, concept_sets)])
    sets = sparse.csr_array((np.ones(len(members)), columns, offsets), (len(concept_sets), len(concepts)))
    return np.ascontiguousarray((sets @ np.log(RATIO_FLOOR + ratios(concepts)).T).T)


def _ids(concepts: np.ndarray) -> np.ndarray:
    return np.asarray(concepts, np.int64)
