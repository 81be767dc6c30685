"""Latent variables, integrated out by Laplace's approximation; and the true integral, to check that by."""
