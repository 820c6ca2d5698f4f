"""NVIDIA's Parakeet: a FastConformer encoder and a token-and-duration transducer."""
