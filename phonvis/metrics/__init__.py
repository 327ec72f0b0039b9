"""Metrics for retrieval, word discovery and segmentation."""
