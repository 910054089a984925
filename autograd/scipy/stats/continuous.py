"""Continuous distributions of one variable, each in its standard form."""

import math

import numpy as np
from scipy import special

from autograd.engine.types import Array
from autograd.ops.elementwise.special.incomplete import (
    beta_log_density,
    gamma_log_density,
    t_log_density,
)
from autograd.scipy.stats.univariate import Univariate

POSITIVE, UNIT = (0, math.inf), (0, 1)
LOG_2, LOG_PI, LOG_ROOT_2PI = math.log(2), math.log(math.pi), math.log(2 * math.pi) / 2


def _laplace_tail(z: Array) -> Array:
    return np.exp(np.where(z > 0, -z, z)) / 2  # abs would give the cdf no slope at 0


norm = Univariate(
    "norm",
    "",
    log_density=lambda z: -0.5 * z * z - LOG_ROOT_2PI,
    cdf=special.ndtr,
    logcdf=special.log_ndtr,
).stand_in()

t = Univariate(
    "t",
    "df",
    log_density=lambda z, df: t_log_density(df, z),
    cdf=lambda z, df: special.stdtr(df, z),
).stand_in()

cauchy = Univariate(
    "cauchy",
    "",
    log_density=lambda z: -LOG_PI - np.log1p(z * z),
    cdf=lambda z: np.arctan2(1, -z) / np.pi,
).stand_in()

laplace = Univariate(
    "laplace",
    "",
    log_density=lambda z: -np.abs(z) - LOG_2,
    cdf=lambda z: np.where(z > 0, 1 - _laplace_tail(z), _laplace_tail(z)),
    logcdf=lambda z: np.where(z > 0, np.log1p(-_laplace_tail(z)), z - LOG_2),
).stand_in()

logistic = Univariate(
    "logistic",
    "",
    log_density=lambda z: special.log_expit(z) + special.log_expit(-z),
    cdf=special.expit,
    logcdf=special.log_expit,
).stand_in()

uniform = Univariate(
    "uniform",
    "",
    log_density=lambda z: 0 * z,
    cdf=lambda z: z,
    sf=lambda z: 1 - z,
    support=UNIT,
).stand_in()

beta = Univariate(
    "beta",
    "a b",
    log_density=lambda z, a, b: beta_log_density(a, b, z),
    cdf=lambda z, a, b: special.betainc(a, b, z),
    sf=lambda z, a, b: special.betaincc(a, b, z),
    support=UNIT,
).stand_in()

expon = Univariate(
    "expon",
    "",
    log_density=lambda z: -z,
    cdf=lambda z: -np.expm1(-z),
    sf=lambda z: np.exp(-z),
    logsf=lambda z: -z,
    support=POSITIVE,
).stand_in()

gamma = Univariate(
    "gamma",
    "a",
    log_density=lambda z, a: gamma_log_density(a, z),
    cdf=lambda z, a: special.gammainc(a, z),
    sf=lambda z, a: special.gammaincc(a, z),
    support=POSITIVE,
).stand_in()

chi2 = Univariate(
    "chi2",
    "df",
    log_density=lambda z, df: gamma_log_density(df / 2, z / 2) - LOG_2,
    cdf=lambda z, df: special.gammainc(df / 2, z / 2),
    sf=lambda z, df: special.gammaincc(df / 2, z / 2),
    support=POSITIVE,
).stand_in()

lognorm = Univariate(
    "lognorm",
    "s",
    log_density=lambda z, s: -0.5 * (np.log(z) / s) ** 2 - np.log(z) - np.log(s) - LOG_ROOT_2PI,
    cdf=lambda z, s: special.ndtr(np.log(z) / s),
    sf=lambda z, s: special.ndtr(-np.log(z) / s),
    logcdf=lambda z, s: special.log_ndtr(np.log(z) / s),
    logsf=lambda z, s: special.log_ndtr(-np.log(z) / s),
    support=POSITIVE,
    is_open=True,
).stand_in()

weibull_min = Univariate(
    "weibull_min",
    "c",
    log_density=lambda z, c: np.log(c) + special.xlogy(c - 1, z) - z**c,
    cdf=lambda z, c: -np.expm1(-(z**c)),
    sf=lambda z, c: np.exp(-(z**c)),
    logsf=lambda z, c: -(z**c),
    support=POSITIVE,
).stand_in()
