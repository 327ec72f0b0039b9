"""`phonvis lexicon`: from a linguist's own files to a draft dictionary. `drafting.py` has the outline.

Nothing here imports torch until a model has to be fitted, so that a mistake is reported at once.
"""
