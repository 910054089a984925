"""What the derivatives say about a trained network."""
