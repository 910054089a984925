import itertools

import numpy as np
import pytest
import scipy.fft
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import autograd as ag
from autograd.scipy import fft
from autograd.testing.strategies import REAL, Form
from tests.ops.entries import Entry, checks_of
from tests.ops.test_fourier import LINES, SHIFTS, grids


def with_types(forms):
    return st.builds(
        lambda form, **more: Form(form.shapes, form.keywords | more),
        forms.filter(lambda form: form.keywords.get("n") != 1),
        type=st.sampled_from([2, 1, 3, 4]),
        orthogonalize=st.sampled_from([None, False, True]),
    )


GRIDS = grids({"s": 4, "axes": 0}, {"s": (3, 5)})
FOURIER = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
TRIGONOMETRIC = ["dct", "idct", "dst", "idst"]
FORMS = {
    **dict.fromkeys(FOURIER, LINES),
    **{name + ending: GRIDS for name in FOURIER for ending in "2n"},
    **dict.fromkeys(TRIGONOMETRIC, with_types(LINES)),
    **{f"{name}n": with_types(GRIDS) for name in TRIGONOMETRIC},
    **dict.fromkeys(["fftshift", "ifftshift"], SHIFTS),
}
ENTRIES = [
    Entry(getattr(fft, name), REAL, forms=forms, examples=3) for name, forms in FORMS.items()
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize("name", TRIGONOMETRIC)
def test_every_variant_and_its_adjoint(name):
    norms, flags = [None, "ortho", "forward"], [None, False, True]
    numbers = np.random.default_rng(0).normal(size=(2, 5, 2)) @ [1, 1j]
    for kind, norm, flag in itertools.product([1, 2, 3, 4], norms, flags):
        x, g = numbers if flag is None else numbers.real

        def transform(x, options=(kind, None, 0, norm, False, None, flag)):
            return getattr(fft, name)(x, *options)

        matrix, (y, pull_back) = transform(np.eye(5)), ag.vjp(transform, x)
        assert_allclose(y, matrix @ x, atol=1e-13)
        assert_allclose(pull_back(g)[0], matrix.T @ g, atol=1e-13)


def test_other_names_are_scipys():
    assert fft.next_fast_len is scipy.fft.next_fast_len


def test_bad_arguments_raise():
    x = ag.Value(np.ones((2, 4)))
    with pytest.raises(ValueError, match="unique"):
        fft.fftn(x, axes=(0, 0))
    with pytest.raises(ValueError, match="data points"):
        fft.fft(x, -1)
    with pytest.raises(ValueError, match="type"):
        fft.dct(x, 5)
    with pytest.raises(ag.UnsupportedError, match="orthogonalize"):
        fft.dct(x * 1j, orthogonalize=True)
    with pytest.raises(ag.UnsupportedError, match="plan="):
        fft.fft(x, plan=object())
