"""Finding the words in unsegmented phones. `segmenter.py` says how the parts fit together."""
