"""Pages, themes and views. Nothing here knows either subject."""
