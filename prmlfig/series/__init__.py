"""One setting over several values, for either subject."""
