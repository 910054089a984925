"""Saving and loading. Start at `models.py`."""
