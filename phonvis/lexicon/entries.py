"""The lexicon: forms grouped under a headword, and their translations under a lemma."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from phonvis.data.known import KnownGloss, KnownWord
from phonvis.data.known_spelling import Form
from phonvis.data.utterance import NULL
from phonvis.em.glossing.lemmas import Lemmas
from phonvis.lexicon.stems import Stems
from phonvis.lexicon.words import Word

LEAST_SUPPORT = 0.5  # What the probabilities of an entry's words must add up to.
SHORTEST_LEMMA = 2
SHORTEST_UNLISTED_LEMMA = 4  # In a language that has no dictionary of lemmas.
LONGEST_ENDING = 3
Forms = dict[Form, list[Word]]  # Each form's occurrences.


@dataclass
class Entry:
    """One word in one sense."""

    concept: str  # The lemma of its translations, or the gloss that the user listed.
    phones: Form  # Of the headword: the form that the user listed, or else the commonest.
    headword: str
    stem: Form
    forms: Forms = field(default_factory=dict)  # The commonest first.
    known_word: bool = False
    known_gloss: bool = False

    @property
    def words(self) -> list[Word]:
        return [word for occurrences in self.forms.values() for word in occurrences]


def entries_of(words: Sequence[Word], lemmatise: Lemmas, known: Sequence[KnownWord] = ()) -> list[Entry]:
    """Each word that the user vouches for heads an entry. Any other entry needs LEAST_SUPPORT."""
    known_by_form = {word.phones: word for word in known}
    utterances = {id(word.utterance): word.utterance for word in words}.values()
    concepts = {concept for utterance in utterances for concept in utterance.input.concepts or ()}
    meanings = _by_lemma(words, lemmatise, concepts, known)
    for word in known:
        for gloss in word.glosses if word.vouched else ():
            if gloss.text != NULL:
                meanings.setdefault(_lemma_of(gloss, lemmatise), {}).setdefault(word.phones, [])

    stems = Stems({form for forms in meanings.values() for form in forms})
    entries = []
    for lemma, forms in meanings.items():
        written = Counter(word.gloss.concept or NULL for found in forms.values() for word in found)
        concept = lemma if lemma in concepts or not written else _commonest(written)
        for stem, group in stems.groups(sorted(forms)):
            group.sort(key=lambda form: -len(forms[form]))
            heads = [known_by_form[f] for f in group if f in known_by_form and known_by_form[f].vouched]
            for entry in _headed(concept, stem, {form: forms[form] for form in group}, heads):
                listed = known_by_form[entry.phones].glosses if entry.phones in known_by_form else ()
                if texts := [g.text for g in listed if _lemma_of(g, lemmatise) == lemma]:
                    entry.concept, entry.known_gloss = texts[0], True
                if entry.known_gloss or sum(w.gloss.probability for w in entry.words) >= LEAST_SUPPORT:
                    entries.append(entry)
    return entries + _without_concept(words, known, {entry.phones for entry in entries})


def usual_spelling(spellings: Iterable[str]) -> str:
    """The commonest. A capital is kept only if the word never goes without, as a name does not."""
    counts = Counter(spellings)
    commonest = _commonest(counts)
    return commonest.lower() if commonest.lower() in counts else commonest


def _headed(concept: str, stem: Form, forms: Forms, heads: Sequence[KnownWord]) -> Iterator[Entry]:
    """One entry for the forms of a stem. If several are known words, each of the rarer has one to itself."""
    if not heads:
        phones = next(iter(forms))
        yield Entry(concept, phones, usual_spelling(word.spelling for word in forms[phones]), stem, forms)
        return
    for head in heads[1:]:
        own = {head.phones: forms.pop(head.phones)}
        yield Entry(concept, head.phones, head.spelling, stem, own, known_word=True)
    yield Entry(concept, heads[0].phones, heads[0].spelling, stem, forms, known_word=True)


def _without_concept(words: Sequence[Word], known: Sequence[KnownWord], headed: set[Form]) -> list[Entry]:
    """The entries of the known words that head no other."""
    entries = {
        w.phones: Entry(NULL, w.phones, w.spelling, w.phones, {w.phones: []}, True, bool(w.glosses))
        for w in known
        if w.vouched and w.phones not in headed
    }
    for word in words:
        if word.phones in entries:
            entries[word.phones].forms[word.phones].append(word)
    return list(entries.values())


def _by_lemma(
    words: Sequence[Word], lemmatise: Lemmas, concepts: set[str], known: Sequence[KnownWord]
) -> dict[str, Forms]:
    lemmas = _lemmas(words, lemmatise, concepts)
    listed = {(w.phones, gloss.text): _lemma_of(gloss, lemmatise) for w in known for gloss in w.glosses}
    meanings: dict[str, Forms] = {}
    for word in words:
        if (concept := word.gloss.concept) is not None:
            lemma = listed.get((word.phones, concept)) or lemmas.get(concept) or lemmatise(concept)
            meanings.setdefault(lemma, {}).setdefault(word.phones, []).append(word)
    return meanings


def _lemmas(words: Sequence[Word], lemmatise: Lemmas, concepts: set[str]) -> dict[str, str]:
    """The lemmas that the corpus shows: a concept is another with a short ending, and one form has both.

    That is for languages without a dictionary, and for a dictionary's slips. Those show as a lemma that is
    neither in the corpus nor in the word: simplemma takes `gone` to `gan`.
    """
    by_form: dict[Form, set[str]] = {}
    for word in words:
        if word.gloss.concept is not None and word.gloss.probability >= LEAST_SUPPORT:
            by_form.setdefault(word.phones, set()).add(word.gloss.concept)
    shortest = SHORTEST_LEMMA if lemmatise.language else SHORTEST_UNLISTED_LEMMA
    found: dict[str, str] = {}
    for together in by_form.values():
        others = set(map(lemmatise, together))
        for concept in filter(str.isalpha, together):
            lemma = lemmatise(concept)
            if not lemmatise.language or not (lemma in concepts or concept.startswith(lemma)):
                for length in range(max(shortest, len(concept) - LONGEST_ENDING), len(concept)):
                    if concept[:length] in others:
                        found[concept] = min(found.get(concept, concept), concept[:length], key=len)
    return found


def _lemma_of(gloss: KnownGloss, lemmatise: Lemmas) -> str:
    return lemmatise(gloss.concept) if gloss.is_concept else gloss.text


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda name: (-counts[name], name))
