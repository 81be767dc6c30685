"""The figures of kernels."""
