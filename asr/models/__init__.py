"""Model families, their checkpoints and their numerical precision."""
