"""What keeps the promises, one concern a file. Each comes into `core` through a hook."""
