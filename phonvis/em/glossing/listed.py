"""From the glosser's guess for a word to its gloss, in the light of what the user knows."""

from collections.abc import Sequence

from phonvis.data.alignment import Gloss
from phonvis.data.known import KnownWord
from phonvis.data.utterance import NULL
from phonvis.em.glossing.bitext import Sentence
from phonvis.em.glossing.glosser import FAINTEST_LINK, Glosser, Guess, Listed

OTHER_SENSE_FROM = 0.5  # The least probability at which a listed word takes a sense that is not listed.


def listed_concepts(known: Sequence[KnownWord]) -> Listed:
    return {word.phones: [g.concept for g in word.glosses if g.text != NULL] for word in known}


def gloss(glosser: Glosser, sentences: Sequence[Sentence], known: Sequence[KnownWord]) -> list[list[Gloss]]:
    """For each word of each sentence."""
    by_form = {word.phones: word for word in known if word.glosses or word.rejected}
    listed = listed_concepts(known)
    attested = glosser.attested(listed)
    return [
        [
            _kept(guess, by_form[form], form in attested, glosser) if form in by_form else _guessed(guess)
            for form, guess in zip(sentence.words, guesses, strict=True)
        ]
        for sentence, guesses in zip(sentences, glosser.guess(sentences, listed), strict=True)
    ]


def _guessed(guess: Guess) -> Gloss:
    concept, probability = guess
    if concept is None:
        return Gloss(None, 0.0)  # Nothing is known, not even that it has no concept.
    return Gloss(concept, probability) if probability > FAINTEST_LINK else Gloss(None, 1 - probability)


def _kept(guess: Guess, word: KnownWord, attested: bool, glosser: Glosser) -> Gloss:
    """A listed gloss that the sentence has is taken in the sentence's own form, such as `dogs` for `dog`.

    Failing that, the word may have a second sense, as where `boy` is listed and the sentence says `son`. But
    a gloss that is never `attested` with its word is the user's own wording, and stands everywhere.
    """
    concept, probability = guess
    lemma = glosser.lemmatise(concept) if concept else None
    for known in word.glosses:
        if known.text != NULL and glosser.lemmatise(known.concept) == lemma:
            return Gloss(concept if known.is_concept else known.text, 1.0, listed=True)
    rejected = any(glosser.lemmatise(other) == lemma for other in word.rejected)
    if not word.glosses:
        return Gloss(None, 1.0, listed=True) if rejected else _guessed(guess)
    if concept and attested and not rejected and probability >= OTHER_SENSE_FROM:
        return Gloss(concept, probability)
    text = word.glosses[0].text
    return Gloss(None if text == NULL else text, 1.0, listed=True)
