"""Layers and activation functions."""
