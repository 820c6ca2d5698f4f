"""Readers of test sets, training sets, references and systems' output."""

# Here, so that the command line can list them without importing any library.
TEXT_FORMATS = ("ids", "trn", "lines", "plain")
