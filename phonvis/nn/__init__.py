"""Plain torch modules and kernels."""
