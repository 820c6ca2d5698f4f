"""The one trainer, for every model family."""
