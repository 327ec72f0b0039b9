"""What each word means: a word aligner for corpora whose words are given or have been found."""
