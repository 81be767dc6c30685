"""Users' data: a file, inline columns or a frame → cells of text → a table → the columns that a formula uses."""
