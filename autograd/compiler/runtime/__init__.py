"""Running machine code from Python."""
