"""The counting models, in numpy and numba."""
