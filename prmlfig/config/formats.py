"""The formats that a config may ask for."""

STILL_FORMATS = ["png", "svg", "pdf", "csv"]
ANIMATION_FORMATS = ["gif", "webp", "apng", "frames", "mp4", "html"]
