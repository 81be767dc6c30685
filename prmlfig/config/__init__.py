"""YAML, flags and CSV → one validated, frozen config."""
