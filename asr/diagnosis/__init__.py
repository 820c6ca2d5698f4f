"""Says whether an error is the fault of the search or of the model."""
