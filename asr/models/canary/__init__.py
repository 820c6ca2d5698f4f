"""NVIDIA's Canary: a FastConformer encoder and an attention decoder."""
