"""What a function depends on besides its arguments."""
