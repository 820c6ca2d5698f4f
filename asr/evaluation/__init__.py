"""Test-set readers, normalizers and metrics."""

# Here, so that the command line can list them without importing any library.
TEXT_FORMATS = ("ids", "trn", "lines", "plain")
