"""NumPy, but its functions that make arrays take and give Values."""
