"""Kernels, from basis functions or from a formula (PRML 3.3, 6.2 and 6.4)."""
