"""A given text, placed on audio."""
