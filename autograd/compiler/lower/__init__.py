"""Graph -> tensors."""
