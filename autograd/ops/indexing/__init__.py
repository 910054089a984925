"""Reading and writing by index, and what is built on that."""
