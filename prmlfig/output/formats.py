"""The formats by name."""

STILL_FORMATS = ["png", "svg", "pdf", "csv"]
ANIMATION_FORMATS = ["gif", "webp", "apng", "frames", "mp4"]
