"""The run folder: writing it, loading it, and summarising a sweep of them."""
