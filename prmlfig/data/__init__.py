"""Users' data: bytes → text → a table → the columns that a formula uses."""
