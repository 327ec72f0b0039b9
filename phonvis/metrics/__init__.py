"""Metrics for retrieval, word discovery and segmentation."""

from collections.abc import Mapping

CUTOFFS = (1, 5, 10)  # Of recall at k.


def ranks_images(figures: Mapping[str, float]) -> bool:
    """Whether any of a run's figures are of retrieval by image features."""
    return any(key.endswith("gallery_size") and "from_concepts" not in key for key in figures)
