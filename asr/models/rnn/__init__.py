"""A bidirectional LSTM encoder, and an LSTM decoder that attends over it."""
