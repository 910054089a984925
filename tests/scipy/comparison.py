"""A check against SciPy that is cheap enough to run for every keyword."""

import numpy as np

import autograd as ag


def assert_like(ours, theirs, shapes, unit=0, **keywords):
    """The same values, and the same slope in one direction. A `unit` of 1j makes them complex."""
    rng = np.random.default_rng(0)
    args, step = ([(rng.random(s) - 0.5 + unit * rng.random(s)) / 2 for s in shapes] for _ in "12")

    def at(f, t):
        found = ag.leaves(f(*[x + t * d for x, d in zip(args, step)], **keywords))
        return [y * 1.0 for y in found]

    values, slopes = ag.jvp(lambda t: at(ours, t), (0.0,), (1.0,))
    expected = [at(theirs, t) for t in (0.0, -1e-6, 1e-6)]
    for value, slope, middle, before, after in zip(values, slopes, *expected, strict=True):
        assert np.shape(value) == np.shape(middle)
        np.testing.assert_allclose(value, middle, atol=1e-12)
        np.testing.assert_allclose(slope, (after - before) / 2e-6, atol=1e-7)
