"""The figures of a series."""
