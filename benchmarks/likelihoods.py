"""Statistical models, written with each library's form of `scipy.stats`."""

import numpy as np
from rows import Row


def robust_regression(m, parameters, X, y):
    """The log posterior for Student-t errors, with normal and gamma priors."""
    weights, scale, df = parameters[:-2], m.xp.exp(parameters[-2]), m.xp.exp(parameters[-1])
    return (
        m.stats.t.logpdf(y, df, loc=X @ weights, scale=scale).sum()
        + m.stats.norm.logpdf(weights, scale=10.0).sum()
        + m.stats.gamma.logpdf(scale, 2.0)
        + m.stats.gamma.logpdf(df, 2.0, scale=10.0)
    )


def observations(rng):
    X, weights = rng.normal(size=(5000, 8)), rng.normal(size=8)
    return np.append(weights, [0.0, 1.5]), X, X @ weights + rng.standard_t(4, len(X))


ROWS = {"robust-regression": Row("grad", robust_regression, observations)}
