"""Primitives that users add."""
