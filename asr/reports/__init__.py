"""Terminal and HTML views of results."""
