"""Which of the forms that have one meaning are forms of one word."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from phonvis.data.known_spelling import Form

SHORTEST_STEM = 2
LONGEST_STEM = 6  # Longer ones are found by their first phones, and then grown.
LEAST_SPECIFICITY = 0.1


class Stems:
    """A stem is a run of phones, anywhere in a word, that is typical of one meaning's forms.

    Its specificity is the share of all the forms with it that have this meaning. An affix has very little.
    """

    def __init__(self, forms: Iterable[Form]) -> None:
        self.counts = Counter(piece for form in forms for piece in _pieces(form))

    def groups(self, forms: Collection[Form]) -> Iterator[tuple[Form, list[Form]]]:
        """Each stem and its forms. The stem that best predicts the meaning takes its forms first."""
        members: dict[Form, list[Form]] = {}
        for form in forms if len(forms) > 1 else ():
            for piece in _pieces(form):
                members.setdefault(piece, []).append(form)
        shared = [piece for piece in members if len(members[piece]) > 1]
        shared.sort(key=lambda piece: (-(len(members[piece]) ** 2) / self.counts[piece], -len(piece), piece))
        stem_of: dict[Form, Form] = {}
        groups: dict[Form, list[Form]] = {}
        for piece in shared:
            specificity = len(members[piece]) / self.counts[piece]
            fitting = [form for form in members[piece] if _is_stem(piece, form, specificity)]
            new = [form for form in fitting if form not in stem_of]
            # A piece that most forms of an earlier group have is another cut of the same stem.
            earlier = Counter(stem_of[form] for form in fitting if form in stem_of)
            same = [stem for stem, count in earlier.items() if 2 * count > len(groups[stem])]
            if same or len(new) > 1:
                stem = same[0] if same else piece
                groups.setdefault(stem, []).extend(new)
                stem_of |= dict.fromkeys(new, stem)
        for piece, group in groups.items():
            yield _grown(piece, [form for form in group if find(piece, form) >= 0]), group
        for form in forms:
            if form not in stem_of:
                yield form, [form]


def find(piece: Form, form: Form) -> int:
    """Where the piece first starts in the form, or -1."""
    return next((at for at in range(len(form)) if form[at : at + len(piece)] == piece), -1)


def _is_stem(piece: Form, form: Form, specificity: float) -> bool:
    """It is typical of the meaning, or is most of the form. Two phones must be both, or be a form."""
    typical, most = specificity >= LEAST_SPECIFICITY, 2 * len(piece) > len(form)
    return (typical or most) if len(piece) > SHORTEST_STEM else (typical and most) or piece == form


def _pieces(form: Form) -> set[Form]:
    lengths = range(SHORTEST_STEM, LONGEST_STEM + 1)
    return {form[at : at + length] for length in lengths for at in range(len(form) - length + 1)}


def _grown(piece: Form, forms: list[Form]) -> Form:
    """The piece, with all the phones around it that the forms also share."""
    first = forms[0]
    start = find(piece, first)
    end = start + len(piece)
    while start > 0 and all(find(first[start - 1 : end], form) >= 0 for form in forms):
        start -= 1
    while end < len(first) and all(find(first[start : end + 1], form) >= 0 for form in forms):
        end += 1
    return first[start:end]
