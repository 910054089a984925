"""Small Fourier transforms written out in real arithmetic, by Stockham's algorithm.

Many transforms run side by side, one in each lane of a vector, and the first and last stages fuse
with their neighbours. Long or lone transforms are left to the library.
"""

import math
from typing import Any

import numpy as np

from autograd.compiler.lower.complex_arithmetic import Pair, multiply
from autograd.compiler.lower.refusal import NoLowering

LONGEST = 128  # points along one axis
LARGEST_ARRAY = 1 << 16  # elements; each stage goes over all of them, so they must stay in cache
LEAST_COLUMNS = 8  # transforms side by side


def transform(a: Any, b: Any, axis: tuple[int, ...], norm: str, inverse: bool) -> Pair:
    """The transform of `a + ib` along these axes."""
    lengths, last = [a.shape[k] for k in axis], a.ndim - 1
    if a.size > LARGEST_ARRAY or not last or any(n > LONGEST or n & (n - 1) for n in lengths):
        raise NoLowering
    z = (b, a) if inverse else (a, b)  # with the parts swapped, it turns the other way
    for k in sorted(axis):
        z = _swapped(_along(_swapped(z), k - 1)) if k == last else _along(z, k)
    power = 0.5 if norm == "ortho" else float(inverse == (norm == "backward"))
    real, imaginary = (x * math.prod(lengths) ** -power for x in z)
    return (imaginary, real) if inverse else (real, imaginary)


def _swapped(z: Any) -> Any:
    return z[0].mT, z[1].mT


def _along(z: Any, axis: int) -> Any:
    """Each stage joins `radix` transforms of length `done` into a longer one."""
    shape, done = z[0].shape, 1
    if math.prod(shape[axis + 1 :]) < LEAST_COLUMNS:
        raise NoLowering
    while done < shape[axis]:
        radix = min(4, shape[axis] // done)
        a, b = (x.reshape(math.prod(shape[:axis]), done, radix, -1) for x in z)
        terms = [(a[:, :, j], b[:, :, j]) for j in range(radix)]
        for j in range(1, radix if done > 1 else 0):
            turns = np.exp(-2j * np.pi * j / (done * radix) * np.arange(done))[:, None]
            terms[j] = multiply(*terms[j], turns.real.astype(a.dtype), turns.imag.astype(a.dtype))
        joined = _of_two(*terms) if radix == 2 else _of_four(*terms)
        z, done = [np.stack(parts, 1) for parts in zip(*joined)], done * radix
    return tuple([x.reshape(shape) for x in z])


def _of_two(p: Pair, q: Pair) -> list[Pair]:
    return [(p[0] + q[0], p[1] + q[1]), (p[0] - q[0], p[1] - q[1])]


def _of_four(p: Pair, q: Pair, r: Pair, s: Pair) -> list[Pair]:
    (even, (a, b)), (odd, (c, d)) = _of_two(p, r), _of_two(q, s)
    first, third = _of_two(even, odd)
    return [first, (a + d, b - c), third, (a - d, b + c)]
