"""Fitting in three stages of leave-one-out EM, aligning, and scoring for retrieval."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import sparse

from phonvis.data.alignment import Alignment
from phonvis.em.packed import Packed
from phonvis.em.segmental import grammar, passes
from phonvis.em.segmental.lexicon import fit_lexicon
from phonvis.em.segmental.settings import Settings
from phonvis.em.segmental.spelling import utterance_keys
from phonvis.em.segmental.tokens import Tokens

# The number of steps after which heads, and then phrases, join the model.
HEADS_FROM = 4
PHRASES_FROM = 7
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
        self._count(Packed.of([]), Tokens.blank(0))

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
        rows = self._utterances(phones, concepts)
        corpus = rows.phones
        tokens, links, objective = passes.expect(self._parameters(), rows)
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
        return passes.align(self._parameters(), self._utterances(phones, concepts), self.head_initial)

    def score(self, phones: Sequence[np.ndarray], concept_sets: Sequence[np.ndarray]) -> np.ndarray:
        return score_sets(concept_sets, lambda concepts: self.ratios(phones, concepts))

    def ratios(self, phones: Sequence[np.ndarray], concepts: np.ndarray) -> np.ndarray:
        """utterances × concepts: estimates of P(utterance | it names c) / P(utterance)."""
        return passes.ratios(self._parameters(), *self._orient(phones), concepts)

    def heads(self, n_symbols: int) -> sparse.csr_array:
        """symbols × concept ids: how often each heads each. It is for a model whose words are one symbol."""
        heads = self._tokens.select(self._tokens.concept > 0)
        cells = self._corpus.values[heads.positions(self._corpus)], heads.concept
        return sparse.csr_array((heads.weight, cells), (n_symbols, heads.concept.max(initial=0) + 1), float)

    def state(self) -> dict[str, np.ndarray]:
        """All that fitting has changed. It includes the fitted phones, which spell the tokens."""
        return {
            "head_initial": np.array(self.head_initial),
            "objectives": np.array(self._objectives),
            "transitions": self._transitions,
            "corpus_phones": self._corpus.values,
            "corpus_offsets": self._corpus.offsets,
            **{f"token_{name}": array for name, array in self._tokens._asdict().items()},
        }

    def load(self, state: Mapping[str, np.ndarray]) -> None:
        """Take over the `state()` of a model with the same settings."""
        self.head_initial = bool(state["head_initial"])
        self._objectives = state["objectives"].tolist()
        self._transitions = np.array(state["transitions"])
        self._count(
            Packed(np.array(state["corpus_phones"]), np.array(state["corpus_offsets"])),
            Tokens(*(np.array(state[f"token_{name}"]) for name in Tokens._fields)),
        )

    def _count(self, corpus: Packed, tokens: Tokens) -> None:
        self._corpus, self._tokens = corpus, tokens
        self._lexicon, self._fitted = fit_lexicon(corpus, tokens, self.settings.discount, self._damping)

    def _orient(self, phones: Sequence[np.ndarray]) -> tuple[Packed, np.ndarray]:
        """The utterances as the model reads them, and their numbers among the fitted ones."""
        corpus = Packed.of(phones)
        if not corpus.lengths.all() or (corpus.values < 0).any():
            raise ValueError("each utterance needs at least one phone, with ids from 0")
        corpus = corpus.mirrored() if self.head_initial else corpus
        return corpus, self._fitted.find(utterance_keys(corpus))

    def _utterances(self, phones: Sequence[np.ndarray], concepts: Sequence[np.ndarray]) -> passes.Utterances:
        if len(phones) != len(concepts):
            raise ValueError(f"there are {len(phones)} utterances, and {len(concepts)} sets of concepts")
        corpus, groups = self._orient(phones)
        return passes.Utterances(corpus, Packed.of(concepts), groups)

    def _parameters(self) -> passes.Parameters:
        # With no counts yet, words of all lengths need their chance.
        prior = self._length_prior if self._objectives else np.ones_like(self._length_prior)
        return passes.Parameters(self._lexicon, prior, self._transitions, self.settings)


def score_sets(concept_sets: Sequence[np.ndarray], ratios: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """How well each set fits each utterance, shape (utterances, sets). Higher is better.

    A set's score is the sum over its concepts of log(RATIO_FLOOR + ratio). Above 0 is evidence for a concept.
    An empty set scores 0. `ratios` takes concepts, and gives utterances × concepts.
    """
    members, offsets = Packed.of(concept_sets)
    concepts, columns = np.unique(members, return_inverse=True)
    sets = sparse.csr_array((np.ones(len(members)), columns, offsets), (len(concept_sets), len(concepts)))
    return np.ascontiguousarray((sets @ np.log(RATIO_FLOOR + ratios(concepts)).T).T)
