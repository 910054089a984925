"""Sparse Jacobians and Hessians: a graph -> its outline -> a pattern -> colours -> the entries."""
