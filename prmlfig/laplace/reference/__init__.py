"""p itself, against which every approximation is scored."""
