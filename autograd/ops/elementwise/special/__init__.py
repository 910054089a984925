"""The ufuncs of scipy.special. SciPy is not imported until one is called."""
