"""Helpers that know nothing of nodes, rules or gradients."""
