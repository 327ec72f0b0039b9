"""A semi-Markov model of words and phrases over unsegmented phones."""
