"""What the passes hand to each other."""
