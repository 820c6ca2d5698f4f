"""Word alignment, error rates and their statistics."""
