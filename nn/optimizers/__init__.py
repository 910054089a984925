"""Optimizers: stepwise rules, and SciPy's."""
