"""A field linguist's own files: ELAN, Praat, FLEx and Toolbox texts, with their recordings.

`files` finds them, a module for each format parses one into a `Document`, `choice` picks its tiers,
`sentences` pairs them, `recordings` and `sound` add the audio, and `collection` does all that in turn.
"""

from phonvis.data.field.document import ANY_TIERS, Tiers

__all__ = ["ANY_TIERS", "Tiers"]
