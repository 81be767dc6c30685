"""The figures of the Laplace approximation."""
