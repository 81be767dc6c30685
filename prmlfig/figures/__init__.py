"""One function a figure: no numerics, no files."""
