"""The words that an aligner found, and the lexicon as a view of them."""
