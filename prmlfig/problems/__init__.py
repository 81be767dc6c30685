"""A validated config → the core objects that it describes, with its formulas and data checked."""
