"""The Laplace approximation (PRML 4.4)."""
