import numpy as np
import pytest
from hypothesis import strategies as st
from numpy import fft
from numpy.testing import assert_allclose

import autograd as ag
from autograd.testing.strategies import COMPLEX, REAL, Form, axes_of, single
from tests.ops.entries import Entry, checks_of

NORMS = st.sampled_from([None, "backward", "ortho", "forward"])
SHAPES = st.sampled_from([(3, 4), (2, 3, 2), (4, 5), (2, 2)])
LINES = st.builds(
    lambda shape, **keywords: Form([shape], keywords),
    SHAPES,
    n=st.sampled_from([None, 1, 2, 3, 6, 7]),
    axis=st.integers(-2, 1),
    norm=NORMS,
)


def grids(*more):
    choices = [
        {"axes": (1, 0)},
        {},
        {"s": (5, 3), "axes": (0, -1)},
        {"s": (2, 6), "axes": (-1, 0)},
        {"s": (-1, -1), "axes": (0, 1)},
        {"s": (3,), "axes": (0,)},
        *more,
    ]
    return st.builds(
        lambda shape, chosen, norm: Form([shape], {**chosen, "norm": norm}),
        SHAPES,
        st.sampled_from(choices),
        NORMS,
    )


REPEATED = [
    {"axes": (1, 1)},
    {"s": (5, 2, 4), "axes": (1, 0, 1)},
    {"s": (2, 5, 3), "axes": (0, 0, 1)},
]
GRIDS = grids(*REPEATED)
SHIFTS = single(1, axes=lambda shape: axes_of(shape).filter(lambda axes: axes != ()))
TRANSFORMS = {
    **dict.fromkeys([fft.fft, fft.ifft, fft.rfft, fft.irfft, fft.hfft, fft.ihfft], LINES),
    **dict.fromkeys([fft.fft2, fft.ifft2, fft.rfft2, fft.irfft2], GRIDS),
    **dict.fromkeys([fft.fftn, fft.ifftn, fft.rfftn, fft.irfftn], GRIDS),
    **dict.fromkeys([fft.fftshift, fft.ifftshift], SHIFTS),
}

# test_complex.py runs these on complex numbers too.
ENTRIES = [Entry(f, REAL, forms=forms, examples=5) for f, forms in TRANSFORMS.items()]
ENTRIES += [
    Entry(f, COMPLEX, forms=GRIDS, examples=5, name=f"complex {f.__name__}")
    for f in (fft.fftn, fft.irfftn)
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize("keywords", REPEATED)
@pytest.mark.parametrize("f", [fft.fftn, fft.ifftn, fft.rfftn, fft.irfftn])
def test_an_axis_may_repeat(f, keywords):
    x = np.random.default_rng(0).normal(size=(3, 4))
    assert_allclose(f(ag.Value(x), **keywords).data, f(x, **keywords), atol=1e-13)


@pytest.mark.parametrize("f", [fft.fft, fft.rfft, fft.irfft, fft.hfft, fft.irfft2])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.longdouble])
def test_precision_is_numpys(f, dtype):
    x = np.ones((2, 4), dtype)
    assert f(ag.Value(x)).dtype == f(x).dtype
    assert ag.grad(lambda x: np.sum(f(x).real))(x).dtype == dtype


def test_a_discarded_line_contributes_zero():
    x = np.array([[1.0, 4.0], [0.0, 0.0]])
    found = ag.grad(lambda x: fft.irfft(fft.rfft(np.sqrt(x)))[0].sum())(x)
    assert_allclose(found, [[0.5, 0.25], [0, 0]])


def test_bad_arguments_raise():
    x = ag.Value(np.ones((2, 4)))
    with pytest.raises(ValueError, match="data points"):
        fft.fft(x, 0)
    with pytest.raises(ValueError, match="norm"):
        fft.fft(x, norm="unit")
    with pytest.raises(ValueError, match="different lengths"):
        fft.fft2(x, s=(2,))
    with pytest.raises(TypeError, match="real numbers"):
        fft.rfft(x * 1j)
    with pytest.raises(ag.UnsupportedError, match="out="):
        fft.fft(x, out=np.empty((2, 4), complex))
