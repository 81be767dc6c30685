"""A config, computed: its numbers, its figures and its files."""
