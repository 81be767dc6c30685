"""Settings → a run. The command line, `build` and Python callers all come through here."""
