"""SciPy's functions, for Values too. Given plain arrays, each name is SciPy's own."""
