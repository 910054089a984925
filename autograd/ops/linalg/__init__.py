"""np.linalg, and twins of SciPy's functions. Leading axes are stacks, which broadcast."""
