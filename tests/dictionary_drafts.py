"""Drafts for the dictionary's tests, written as `form=gloss` words."""

from collections import Counter

from phonvis.lexicon.draft import Draft, DraftEntry, Sentence, Token

SENTENCES_IN_A_TEXT = 64


def draft_of(lines, confidences=None, forms=None):
    """`lines` are words and a translation. `forms` gives the headword of a form that is not its own."""
    sentences, entries = [], {}
    for number, (words, translation) in enumerate(lines):
        pairs = [word.rpartition("=")[::2] for word in words.split()]
        tokens = [Token(form, gloss or None, 0.9) for form, gloss in pairs]
        text, document = " ".join(token.form for token in tokens), f"text {number // SENTENCES_IN_A_TEXT}"
        sentences.append(Sentence(f"s{number}", document, text, translation, tokens=tokens))
        for place, token in enumerate(tokens):
            headword = (forms or {}).get(token.form, token.form)
            entry = DraftEntry(headword, token.gloss, (confidences or {}).get(headword, 0))
            entries.setdefault((headword, token.gloss), entry).occurrences.append((number, place))
    ordered = sorted(entries.values(), key=lambda entry: -entry.confidence)
    for number, entry in enumerate(ordered):
        tokens = [sentences[sentence].tokens[place] for sentence, place in entry.occurrences]
        entry.forms = Counter(token.form for token in tokens if token.form).most_common()
        entry.translations = Counter(token.gloss for token in tokens if token.gloss).most_common()
        for token in tokens:
            token.entry = number
    return Draft("test", ordered, sentences)
