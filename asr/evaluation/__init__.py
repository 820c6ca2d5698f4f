"""Test-set readers, normalizers and metrics."""
