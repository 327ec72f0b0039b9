"""The front end for writing: from text to phones, and from a translation to concepts."""
