"""Rewrites that depend on all the readers of a tensor, and so come once lowering is over."""

import itertools
from collections import defaultdict

import numpy as np

from autograd.compiler.ir.strides import Shape
from autograd.compiler.ir.tensors import Kind, Reduction, Tensor
from autograd.compiler.lower.simplify import Simplifier, as_numpy, in_numpy
from autograd.tracing.graph import ancestors

SHORT = 8  # an axis with fewer elements leaves most of a vector empty
LARGEST_FOLD = 1 << 18  # elements


def refine(make: Simplifier, roots: list[Tensor]) -> None:
    readers: dict[Tensor, list[Tensor]] = defaultdict(list)
    for tensor in ancestors(roots, links="args"):
        for arg in tensor.args:
            readers[arg].append(tensor)
    for tensor in sorted(readers.keys() - set(roots), key=lambda tensor: tensor.order):
        views = [reader for reader in readers[tensor] if reader.kind is Kind.VIEW]
        if tensor.kind is Kind.MAP and any(view.detail.repeats for view in views):
            _fold(tensor)
        elif tensor.kind is Kind.REDUCE and len(tensor.args) == 2 and views == readers[tensor]:
            _split_last_axis(make, tensor, views)


def _fold(tensor: Tensor) -> None:
    """Work out now what every call would store, such as the seeds of a Jacobian."""
    if tensor.size <= LARGEST_FOLD and (numbers := _numbers(tensor, depth=3)) is not None:
        tensor.kind, tensor.args, tensor.detail = Kind.CONSTANT, (), np.array(numbers, order="C")


def _numbers(x: Tensor, depth: int) -> np.ndarray | None:
    if x.base.kind in (Kind.FILL, Kind.CONSTANT):
        return as_numpy(x)
    if x.kind is not Kind.MAP or not depth:
        return None
    function, args = in_numpy(x.detail, x.dtype), [_numbers(arg, depth - 1) for arg in x.args]
    return function(*args) if function and all(arg is not None for arg in args) else None


def _split_last_axis(make: Simplifier, product: Tensor, views: list[Tensor]) -> None:
    """`(a @ b).reshape(n, 16, 3)[..., 0]` can then have its vectors along the 16."""
    if parts := _finer_last_axis(product, views):
        finer = _refined(make, product, parts)
        for view in views:
            view.args = (finer,)


def _finer_last_axis(product: Tensor, views: list[Tensor]) -> Shape | None:
    """The parts that the views take the last axis in, if the last of those is too short."""
    length = product.shape[-1] if product.shape else 1
    steps = {step for view in views for step in view.detail.strides if 1 < step < length}
    cuts = list(itertools.pairwise(sorted({1, *steps, length}, reverse=True)))
    if not steps or any(larger % smaller for larger, smaller in cuts):
        return None
    parts = tuple([larger // smaller for larger, smaller in cuts])
    return parts if parts[-1] < SHORT <= max(parts) else None


def _refined(make: Simplifier, product: Tensor, parts: Shape) -> Tensor:
    ufunc, axes = product.detail
    terms = product.args[0].shape
    last = max(axis for axis in range(len(terms)) if axis not in axes)
    args = [make.reshape(x, (*terms[:last], *parts, *terms[last + 1 :])) for x in product.args]
    how = Reduction(ufunc, tuple([axis + (axis > last) * (len(parts) - 1) for axis in axes]))
    finer = make.fresh(Kind.REDUCE, args, how, (*product.shape[:-1], *parts), product.dtype)
    for x in args:
        x.order = min(x.order, product.order - 0.25)
    finer.order = product.order
    return finer
