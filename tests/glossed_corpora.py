"""A small language with affixes, whose verb comes last, and its English translations."""

import random

NOUNS = {
    "dog": "mbwa",
    "cat": "paka",
    "child": "toto",
    "goat": "buzi",
    "bird": "ndege",
    "father": "šubo",
    "woman": "kewu",
    "fish": "lemri",
}
PLURALS = {"child": "children", "woman": "women", "fish": "fish"}
VERBS = {"vuf": ("sees", "saw"), "riw": ("takes", "took"), "hor": ("finds", "found"), "djel": ("eats", "ate")}
PARTICLE = "so"


def noun(name, plural):
    return (NOUNS[name] + "lar", PLURALS.get(name, name + "s")) if plural else (NOUNS[name], name)


def sentences(count=150, seed=0):
    """Each is its words, its translation's words, and what each word means. The particle means nothing."""
    chance, made = random.Random(seed), []
    for _ in range(count):
        subject, object_ = (noun(name, chance.random() < 0.3) for name in chance.sample(sorted(NOUNS), 2))
        stem, past = chance.choice(sorted(VERBS)), chance.random() < 0.5
        verb = (("ya" if past else "") + stem + chance.choice(["a", "in"]), VERBS[stem][past])
        pairs = [subject, object_, verb, *([(PARTICLE, None)] if chance.random() < 0.5 else [])]
        translation = [subject[1], verb[1], *(["the"] if chance.random() < 0.5 else []), object_[1]]
        made.append(([word for word, _ in pairs], translation, [meaning for _, meaning in pairs]))
    return made


def field_rows(count=150, seed=0):
    """The same as a linguist would type them."""
    return [
        {
            "id": f"{number:03d}",
            "text": " ".join(words).capitalize() + ".",
            "translation": " ".join(translation).capitalize() + ".",
        }
        for number, (words, translation, _) in enumerate(sentences(count, seed))
    ]
