"""The counting parts of the recogniser: a language model of phones, a search, and the times of phones."""
