"""The words that an aligner found for each concept, each with a confidence that needs no gold."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from phonvis.data.alignment import Alignment
from phonvis.data.segments import spans, spell
from phonvis.data.utterance import Utterance

COLUMNS = ("concept", "phones", "count", "confidence", "example_id", "example")
DOUBT = 8
Word = tuple[str, ...]


def named_words(utterance: Utterance, alignment: Alignment) -> Iterator[tuple[str, Word, int]]:
    """Each word that names a concept: the concept, the word and its offset."""
    for start, end in spans(alignment.word_ends):
        if alignment.naming[start]:
            concept = (utterance.input.concepts or ())[alignment.labels[start] - 1]
            yield concept, utterance.phones[start:end], start


def lexicon(utterances: Sequence[Utterance], alignments: Sequence[Alignment]) -> list[dict[str, Any]]:
    """The entries, most confident first.

    confidence = 2n / (a + b + DOUBT), where the model gave the string to the concept in n utterances, a
    have the concept, and b contain the string. That is Dice's coefficient, held down where there is little to
    go on. An utterance that is repeated counts once.
    """
    counts: Counter[tuple[str, Word]] = Counter()
    examples: dict[tuple[str, Word], tuple[Utterance, Alignment]] = {}
    paired: set[tuple[str, Word, Word]] = set()
    for utterance, alignment in zip(utterances, alignments, strict=True):
        for concept, word, _ in named_words(utterance, alignment):
            counts[concept, word] += 1
            paired.add((concept, word, utterance.phones))
            shortest = examples.setdefault((concept, word), (utterance, alignment))
            if len(alignment.labels) < len(shortest[1].labels):
                examples[concept, word] = utterance, alignment
    together = Counter((concept, word) for concept, word, _ in paired)
    with_concept = Counter(c for c, _ in {(c, u.phones) for u in utterances for c in u.input.concepts or ()})
    with_word = _containing({word for _, word in counts}, {u.phones for u in utterances})
    entries = []
    for (concept, word), count in counts.items():
        confidence = 2 * together[concept, word] / (with_concept[concept] + with_word[word] + DOUBT)
        utterance, alignment = examples[concept, word]
        example = spell(utterance.phones, alignment.word_ends)
        entries.append((concept, " ".join(word), count, round(confidence, 4), utterance.id, example))
    entries.sort(key=lambda entry: (-entry[3], -entry[2], entry[:2]))
    return [dict(zip(COLUMNS, entry, strict=True)) for entry in entries]


def _containing(words: Collection[Word], utterances: Collection[Word]) -> Counter[Word]:
    """How many of the utterances contain each word."""
    trie: dict[Any, Any] = {}
    for word in words:
        node = trie
        for phone in word:
            node = node.setdefault(phone, {})
        node[None] = word
    counts: Counter[Word] = Counter()
    for phones in utterances:
        found, nodes = set(), []  # type: ignore[var-annotated]
        for phone in phones:
            nodes = [node[phone] for node in (*nodes, trie) if phone in node]
            found.update([node[None] for node in nodes if None in node])
        counts.update(found)
    return counts
