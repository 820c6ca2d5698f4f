"""Languages, writing systems, normalizers and numbers."""

# Here, so that the command line can list them without importing any library.
NORMALIZERS = ("default", "whisper", "none")
