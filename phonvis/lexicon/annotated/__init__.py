"""Copies of the user's ELAN and TextGrid files, with machine-made tiers of words and glosses."""

from phonvis.lexicon.annotated.copies import write_annotated

__all__ = ["write_annotated"]
