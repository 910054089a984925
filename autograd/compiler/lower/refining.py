"""Computing a product in the finer shape that all its readers see it in.

    y = a @ b;  y.reshape(n, 16, 3)[..., 0]   ->   y[n, 16, 3] = Σ a b

Its readers can then run their vectors along an axis that the product has stored innermost.
"""

import itertools
from collections import defaultdict

from autograd.compiler.ir.strides import Shape
from autograd.compiler.ir.tensors import Kind, Reduction, Tensor
from autograd.compiler.lower.simplify import Simplifier
from autograd.tracing.graph import ancestors

SHORT = 8  # an axis with fewer elements leaves most of a vector empty


def refine_products(make: Simplifier, roots: list[Tensor]) -> None:
    readers: dict[Tensor, list[Tensor]] = defaultdict(list)
    for tensor in ancestors(roots, links="args"):
        for arg in tensor.args:
            if arg.kind is Kind.REDUCE and len(arg.args) == 2:
                readers[arg].append(tensor)
    for product in sorted(readers.keys() - set(roots), key=lambda product: product.order):
        views = readers[product]
        are_views = all(view.kind is Kind.VIEW for view in views)
        if are_views and (parts := _finer_last_axis(product, views)):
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
