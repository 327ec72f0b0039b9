"""A word's first noun synset, from the `dict` folder of WordNet 3.0."""

from pathlib import Path

from phonvis.data.delimited import read_text
from phonvis.errors import UserError

# WordNet's rules for the base form of a noun, in its own order.
ENDINGS = {
    "s": "",
    "ses": "s",
    "ves": "f",
    "xes": "x",
    "zes": "z",
    "ches": "ch",
    "shes": "sh",
    "men": "man",
    "ies": "y",
}


class WordNet:
    def __init__(self, folder: Path) -> None:
        if (folder / "dict").is_dir():
            folder = folder / "dict"
        if not (folder / "index.noun").is_file():
            raise UserError(
                f"data.wordnet={folder} has no index.noun. Install WordNet 3.0 (apt install wordnet-base), "
                "or unpack it from wordnet.princeton.edu and give its dict folder as data.wordnet=DIR."
            )
        index, data, exceptions = (
            [line.split() for line in read_text(folder / name).splitlines() if line[:1].strip()]
            for name in ("index.noun", "data.noun", "noun.exc")
        )
        try:
            names = {fields[0]: fields[4].lower() for fields in data}
            # An index line ends with its synsets, commonest first, and its third field says how many.
            self.concepts = {fields[0]: names[fields[-int(fields[2])]] for fields in index}
        except (LookupError, ValueError):
            raise UserError(
                f"data.wordnet={folder}: index.noun and data.noun do not match. Install it again."
            ) from None
        self.irregular = {fields[0]: fields[1:] for fields in exceptions}

    def concept(self, word: str) -> str | None:
        """The first name of the word's commonest sense as a noun: `male_child` for "boys"."""
        word = word.lower()
        regular = [word.removesuffix(end) + base for end, base in ENDINGS.items() if word.endswith(end)]
        forms = [word, *self.irregular.get(word, regular)]
        return next((self.concepts[form] for form in forms if form in self.concepts), None)
