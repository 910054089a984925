import itertools

import numpy as np
import pytest
import scipy.signal
from hypothesis import strategies as st

import autograd as ag
from autograd.scipy import signal
from autograd.testing.strategies import COMPLEX, REAL, Domain, Form
from tests.ops.entries import Entry, checks_of
from tests.scipy.comparison import assert_like

MODES = "full", "same", "valid"


def stable(lfilter):
    return lambda b, a, x, zi=None, axis=-1: lfilter(
        b, a / 8 + 2 * np.eye(len(a), dtype=a.dtype)[0], x, axis, zi
    )


def entry(name, shapes, domain=REAL, adapted=lambda f: f, **keywords):
    return Entry(
        getattr(signal, name),
        *[domain] * len(shapes),
        call=adapted(getattr(signal, name)),
        reference=adapted(getattr(scipy.signal, name)),
        forms=st.just(Form(shapes, keywords)),
        examples=1,
        name=f"scipy.signal.{name}",
    )


ENTRIES = [
    entry("convolve", [(3, 2, 3), (2, 2, 2)], mode="same"),
    entry("correlate", [(3,), (4,)], COMPLEX),
    entry("fftconvolve", [(4, 2), (2, 1)], Domain(-1, 1), axes=0),
    entry("convolve2d", [(3, 3), (2, 2)], boundary="symm"),
    entry("correlate2d", [(3, 3), (2, 3)], mode="same", boundary="wrap"),
    entry("lfilter", [(2,), (3,), (5, 2), (2, 1)], adapted=stable, axis=0),
]
test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", MODES)
def test_modes(name, mode):
    pairs = [(5,), (2,)], [(2,), (5,)], [(3,), (4,)], [(2, 3), (4, 4)], [(4, 3), (2, 3)], [(), ()]
    for shapes, method in itertools.product(pairs, ["direct", "fft"]):
        assert_like(
            getattr(signal, name), getattr(scipy.signal, name), shapes, 1j, mode=mode, method=method
        )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("axes", [None, 1, (1, 0)])
def test_fftconvolve_broadcasts(mode, axes):
    for shapes in [(1, 5), (4, 2)], [(3, 2), (1, 4)], [(1, 3), (2, 1)]:
        assert_like(signal.fftconvolve, scipy.signal.fftconvolve, shapes, mode=mode, axes=axes)


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("boundary", ["fill", "wrap", "symm"])
def test_boundaries(name, mode, boundary):
    def adapted(module):
        return lambda a, v, fill: getattr(module, name)(a, v, mode, boundary, fill)

    for shapes in [(4, 3), (2, 3), ()], [(2, 2), (7, 6), ()]:
        assert_like(adapted(signal), adapted(scipy.signal), shapes, 1j)


@pytest.mark.parametrize("b, a, n", [(3, 1, 6), (1, 3, 6), (4, 5, 2), (2, 2, 1), (1, 1, 3)])
def test_filters_of_any_lengths(b, a, n):
    shapes = [(b,), (a,), (2, n), (2, max(a, b) - 1)]
    for given, unit in (shapes[:3], 0), (shapes, 1j):
        assert_like(stable(signal.lfilter), stable(scipy.signal.lfilter), given, unit)


def test_a_long_filter_takes_linear_time():
    x = np.ones(500_000)
    slope = ag.grad(lambda a: signal.lfilter([1.0], a, x).mean())(np.array([1, -0.5]))
    np.testing.assert_allclose(slope, [-4, -4], rtol=1e-4)


@pytest.mark.parametrize("length", [1, 2, 20])
def test_forward_mode_by_the_coefficients_of_a_filter(length):
    def filtered(p):
        return signal.lfilter(p[:2], p[2:], np.cos(np.arange(length)))

    p = np.array([0.6, 1, 1, -0.3, 0.1])
    found, expected = (ag.jacobian(filtered, mode=mode)(p) for mode in ("forward", "reverse"))
    np.testing.assert_allclose(found, expected, atol=1e-14)
