"""Metrics for retrieval, word discovery and segmentation."""

CUTOFFS = (1, 5, 10)  # Of recall at k.
