"""Distributions of counts. A derivative of a mass with respect to a count raises."""

import math

import numpy as np
from scipy.special import betainc, betaincc, betaln, gammainc, gammaincc, gammaln, xlog1py, xlogy

from autograd.engine.types import Array
from autograd.ops.elementwise.special.registering import count
from autograd.scipy.stats.univariate import Univariate


def _binom_log_mass(k: Array, n: Array, p: Array) -> Array:
    n = count(n)
    return xlogy(k, p) + xlog1py(n - k, -p) - betaln(k + 1, n - k + 1) - np.log1p(n)


def _nbinom_log_mass(k: Array, n: Array, p: Array) -> Array:
    ways = np.where(k == 0, 0, -betaln(n, k + 1) - np.log(n + k))
    return ways + n * np.log(p) + xlog1py(k, -p)


poisson = Univariate(
    "poisson",
    "mu",
    log_density=lambda k, mu: xlogy(k, mu) - mu - gammaln(k + 1),
    cdf=lambda k, mu: gammaincc(k + 1, mu),
    sf=lambda k, mu: gammainc(k + 1, mu),
    support=(0, math.inf),
    valid=lambda mu: mu >= 0,
    is_discrete=True,
).stand_in()

bernoulli = Univariate(
    "bernoulli",
    "p",
    log_density=lambda k, p: xlogy(k, p) + xlog1py(1 - k, -p),
    cdf=lambda k, p: 1 - p + 0 * k,  # k is 0 here, or NaN
    sf=lambda k, p: p + 0 * k,
    support=(0, 1),
    valid=lambda p: (p >= 0) & (p <= 1),
    is_discrete=True,
).stand_in()

binom = Univariate(
    "binom",
    "n p",
    log_density=_binom_log_mass,
    cdf=lambda k, n, p: betaincc(k + 1, count(n) - k, p),
    sf=lambda k, n, p: betainc(k + 1, count(n) - k, p),
    support=lambda n, _p: (0, n),
    valid=lambda n, p: (n >= 0) & (n == np.floor(n)) & (p >= 0) & (p <= 1),
    is_discrete=True,
).stand_in()

nbinom = Univariate(
    "nbinom",
    "n p",
    log_density=_nbinom_log_mass,
    cdf=lambda k, n, p: betainc(n, k + 1, p),
    sf=lambda k, n, p: betaincc(n, k + 1, p),
    support=(0, math.inf),
    valid=lambda n, p: (n > 0) & (p > 0) & (p <= 1),
    is_discrete=True,
).stand_in()
