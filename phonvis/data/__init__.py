"""Corpora, their phones and image features, and the batches made of them."""
