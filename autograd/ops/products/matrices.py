"""Matrix products. Leading axes are stacks, which broadcast."""

import math
import operator
import warnings
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.ops.complex_rules import conjugate, holomorphic
from autograd.ops.dispatch import FUNCTIONS, as_array, implements
from autograd.ops.families import stacked
from autograd.ops.products.sparse import sparse_product
from autograd.util.precision import LONG_PRODUCT, long_product
from autograd.util.purity import has_effects
from autograd.util.scopes import SCOPE, Scope


def _rows(x: Array, core: int = 1) -> Array:
    """A stack as one tall matrix (or a long vector), so that BLAS sees a single product."""
    return x.reshape(math.prod(x.shape[: x.ndim - core]), *x.shape[x.ndim - core :])


def _matmul(a: Array, b: Array) -> Array:
    if a.ndim == 2 == b.ndim and a.size <= LONG_PRODUCT >= b.size:
        return a.dot(b)  # the same call to BLAS, by a shorter way
    if b.ndim == 2 and a.ndim > 2 and a.shape[-1] == b.shape[0]:
        return _matmul(_rows(a), b).reshape(*a.shape[:-1], b.shape[1])
    return a @ b if a.shape[-1] <= LONG_PRODUCT else long_product(np.matmul, a, b, -2)


def _matrix_times_vector(a: Array, x: Array) -> Array:
    if a.ndim == 2 and x.ndim > 1:
        return _matmul(x, a.T)
    product: Any = operator.matmul if x.ndim == 1 else np.matvec
    return product(a, x) if x.shape[-1] <= LONG_PRODUCT else long_product(product, a, x)


def _vector_times_vector(x: Array, y: Array) -> Array:
    if x.ndim == 1 < y.ndim:
        x, y = y, x
    product: Any = operator.matmul if y.ndim == 1 else np.vecdot
    x = x if y.ndim == 1 else conjugate(x)  # which np.vecdot undoes
    return product(x, y) if y.shape[-1] <= LONG_PRODUCT else long_product(product, x, y)


def _outer_sum(u: Array, v: Array, shared: bool) -> Array:
    """The outer products of two stacks of vectors; their sum, if one matrix met them all."""
    if shared and u.ndim > 1:
        return _product(_rows(u).mT, _rows(v))
    return u[..., :, None] * v[..., None, :]


def summed_over_stack(u: Array, v: Array, rank: int) -> Array:
    """`u.mT @ v` as the cotangent of an array of this rank: one matrix, if a stack shares it."""
    return _outer_sum(u, v, True) if rank == 2 < u.ndim else matmul(u.mT, v)


def _product(a: Array, b: Array) -> Array:
    return _matmul(a, b) if type(a) is type(b) is np.ndarray else matmul.apply(a, b)


matmul: Operation = stacked(
    _matmul,
    lambda g, _out, _a, b: _product(g, b.mT),
    lambda g, _out, a, _b: summed_over_stack(a, g, _b.ndim),
    name="matmul",
    may_fail=False,
    core=(2, 2),
)
matvec: Operation = stacked(
    _matrix_times_vector,
    lambda g, _out, _a, x: _outer_sum(g, x, _a.ndim == 2),
    lambda g, _out, a, _x: matvec(a.mT, g),
    name="matvec",
    may_fail=False,
    core=(2, 1),
)
vecdot = stacked(
    _vector_times_vector,
    lambda g, _out, _x, y: g[..., None] * y,
    lambda g, _out, x, _y: g[..., None] * x,
    name="vecdot",
    may_fail=False,
    core=(1, 1),
)

for _product_op in matmul, matvec, vecdot:
    holomorphic(_product_op)


def _check(name: str, a: Array, b: Array, axis: int, ranks: tuple[int, int] = (1, 1)) -> None:
    if a.ndim < ranks[0] or b.ndim < ranks[1] or a.shape[-1] != b.shape[axis]:
        raise ValueError(f"{name}: shapes {a.shape} and {b.shape} do not match.")


class VectorFirst(Scope):
    """That of `x @ A`, which is recorded as `A.mT @ x`. A drawing turns it back."""

    __slots__ = ()


def _times(a: Any, b: Any) -> Array:
    if hasattr(a, "tocsr") or hasattr(b, "tocsr"):
        return sparse_product(a, b)
    a, b = as_array(a), as_array(b)
    left, right = a.shape, b.shape
    if not left or not right or left[-1] != right[-2:][0]:
        raise ValueError(f"matmul: shapes {left} and {right} do not match.")
    if len(left) > 1 < len(right):
        return matmul.apply(a, b)
    kind = VectorFirst if len(right) > 1 else Scope
    token = SCOPE.set(kind("matmul", SCOPE.get(), True))  # one step to the user
    try:
        if len(left) > 1:
            return matvec.apply(a, b)
        return vecdot.apply(a, b) if len(right) == 1 else matvec.apply(b.mT, a)
    finally:
        SCOPE.reset(token)


FUNCTIONS[np.matmul] = FUNCTIONS[np.linalg.matmul] = _times


@implements(np.matvec, arrays=2)
def _matvec(x1: Array, x2: Array) -> Array:
    _check("matvec", x1, x2, -1, (2, 1))
    return matvec(x1, x2)


@implements(np.vecmat, arrays=2)
def _vecmat(x1: Array, x2: Array) -> Array:
    _check("vecmat", x1, x2, -2, (1, 2))
    return matvec(x2.mT, conjugate(x1))


@implements(np.vecdot, np.linalg.vecdot, arrays=2)
def _vecdot(x1: Any, x2: Any, *, axis: int = -1) -> Array:
    if axis != -1:
        x1, x2 = np.moveaxis(x1, axis, -1), np.moveaxis(x2, axis, -1)
    _check("vecdot", x1, x2, -1)
    return vecdot(conjugate(x1), x2)


@implements(np.dot, arrays=2)
def _dot(a: Array, b: Any) -> Array:
    if not a.ndim or not b.ndim:
        return a * b
    if b.ndim <= 2:
        return _times(a, b)
    _check("dot", a, b, -2)
    columns = np.moveaxis(b, -2, 0)
    flat = columns.reshape(len(columns), math.prod(columns.shape[1:]))
    return _times(a, flat).reshape(a.shape[:-1] + columns.shape[1:])


@implements(np.vdot, arrays=2)
def _vdot(a: Array, b: Array, /) -> Array:
    return _vecdot(a.reshape(a.size), b.reshape(b.size))


@implements(np.outer, arrays=2)
def _outer(a: Array, b: Array) -> Array:
    # As a matrix product, its rules are products with a vector, which need no large temporary.
    return matmul(a.reshape(a.size, 1), b.reshape(1, b.size))


@implements(np.linalg.outer, arrays=2)
def _outer_of_vectors(x1: Array, x2: Array, /) -> Array:
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"np.linalg.outer takes vectors, not shapes {x1.shape} and {x2.shape}.")
    return _outer(x1, x2)


@implements(np.kron, arrays=2)
def _kron(a: Array, b: Array) -> Array:
    if not a.ndim or not b.ndim:
        return a * b
    sides = list(zip((1,) * (b.ndim - a.ndim) + a.shape, (1,) * (a.ndim - b.ndim) + b.shape))
    blocks = a.reshape([side for m, _ in sides for side in (m, 1)])
    within = b.reshape([side for _, n in sides for side in (1, n)])
    return (blocks * within).reshape([m * n for m, n in sides])


@implements(np.cross, arrays=2)
def _cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = np.moveaxis(a, axisa, 0), np.moveaxis(b, axisb, 0)
    if not {len(a), len(b)} <= {2, 3}:
        raise ValueError(f"cross: vectors must have 2 or 3 elements, not {len(a)} and {len(b)}.")
    if 2 in (len(a), len(b)):
        has_effects()
        warnings.warn("Arrays of 2-dimensional vectors are deprecated.", DeprecationWarning, 2)
    u, v = list(a), list(b)

    def minor(i: int, j: int) -> Array:
        """u[i] v[j] - u[j] v[i], without the terms that a missing third element makes zero."""
        if j >= len(u) or i >= len(v):
            return u[i] * v[j]
        return -(u[j] * v[i]) if i >= len(u) or j >= len(v) else u[i] * v[j] - u[j] * v[i]

    if len(u) == len(v) == 2:
        return minor(0, 1)
    parts = [minor(1, 2), minor(2, 0), minor(0, 1)]
    return np.stack(parts, normalize_axis_index(axisc, max(a.ndim, b.ndim)))


@implements(np.linalg.cross, arrays=2)
def _cross_in_space(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    if x1.shape[axis] != 3 or x2.shape[axis] != 3:
        raise ValueError(f"cross: shapes {x1.shape} and {x2.shape} need 3 along axis {axis}.")
    return _cross(x1, x2, axis=axis)
