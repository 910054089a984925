"""Training and prediction. Start at `fit.py`."""
