"""Figures to bytes, and bytes to files."""
