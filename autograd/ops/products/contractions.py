"""Sums of products over named axes: einsum and its relatives, as a chain of matrix products."""

import functools
import math
import operator
import string
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.engine.types import Array, DType, Shape
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array, implements
from autograd.ops.products.matrices import matmul, matvec, vecdot
from autograd.tracing.trace import current_trace

LETTERS = string.ascii_uppercase + string.ascii_lowercase  # as the sublist form numbers them
MAX_OPTIMAL = 5  # up to this many operands, every order of contraction is tried

Labels = tuple[int, ...]


class Term(NamedTuple):
    """An array with a label for each axis."""

    array: Any
    labels: Labels

    def among(self, labels: Collection[int], wanted: bool = True) -> Labels:
        return tuple([label for label in self.labels if (label in labels) == wanted])

    def grouped(self, *groups: Labels) -> Array:
        """The array with one axis for each group of labels. Those that it lacks have length 1."""
        array, sizes = self.array, dict(zip(self.labels, self.array.shape))
        axes = [self.labels.index(label) for group in groups for label in group if label in sizes]
        if axes != sorted(axes):
            array = array.transpose(axes)
        shape = tuple([math.prod([sizes.get(label, 1) for label in group]) for group in groups])
        return array if array.shape == shape else array.reshape(shape)

    def summed_to(self, needed: Collection[int]) -> "Term":
        axes = tuple(map(self.labels.index, self.among(needed, False)))
        if not axes:
            return self
        return Term(np.sum(self.array, axes, self.array.dtype), self.among(needed))


def _apart(labels: Labels) -> list[Labels]:
    return [(label,) for label in labels]


def _contract(a: Term, b: Term, needed: Collection[int]) -> Term:
    """The product of two terms, summed over the labels that are not needed."""
    a, b = a.summed_to({*needed, *b.labels}), b.summed_to({*needed, *a.labels})
    if len(a.labels) < len(b.labels):
        a, b = b, a
    inner = a.among(needed, False)
    rows, columns = a.among(b.labels, False), b.among(a.labels, False)
    if not inner or (len(inner) > 1 and not rows):
        labels = a.labels + columns
        product = a.grouped(*_apart(labels)) * b.grouped(*_apart(labels))
        return Term(product, labels).summed_to(needed)

    shared = a.among({*inner, *rows}, False)
    order = [label for label in needed if label in (*rows, *columns)]
    last = tuple(order[order.index(columns[-1]) + 1 :]) if columns and type(needed) is tuple else ()
    is_windowed = last and not shared and rows[len(rows) - len(last) :] == last and len(inner) > 1
    if is_windowed and current_trace() is None:  # compiled code copies nothing
        # As for a convolution: the product comes out in the order wanted, and the copy that
        # merges axes of `a` runs along its rows, and not along the short sides of a window.
        first = rows[: len(rows) - len(last)]
        product = matmul(b.grouped(columns, inner), a.grouped(*_apart(first), inner, last))
        return _ungrouped(product, first + columns + last, a, b)
    # Merging axes can cost a copy, so all rows but the last join the stack. Not where both have a
    # stack and columns, though: the cotangent of `b` would be made once for each of those rows.
    split = 0 if shared and columns else max(0, len(rows) - 1)
    stack, row = _apart(shared + rows[:split]), rows[split:]
    own_stack = stack if shared else []
    if not rows:
        product = vecdot(a.grouped(*stack, inner), b.grouped(*stack, inner))
    elif not columns:
        product = matvec(a.grouped(*stack, row, inner), b.grouped(*own_stack, inner))
    else:
        product = matmul(a.grouped(*stack, row, inner), b.grouped(*own_stack, inner, columns))
    return _ungrouped(product, shared + rows + columns, a, b)


def _ungrouped(product: Array, labels: Labels, a: Term, b: Term) -> Term:
    sizes = dict(zip(a.labels + b.labels, a.array.shape + b.array.shape))
    shape = tuple([sizes[label] for label in labels])
    return Term(product if product.shape == shape else product.reshape(shape), labels)


@implements(np.tensordot, np.linalg.tensordot, arrays=2)
def _tensordot(a: Array, b: Array, axes: Any = 2) -> Array:
    of_a, of_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = normalize_axis_tuple(of_a, a.ndim), normalize_axis_tuple(of_b, b.ndim)
    if [a.shape[axis] for axis in of_a] != [b.shape[axis] for axis in of_b]:
        raise ValueError(f"Axes {of_a} of shape {a.shape} do not match axes {of_b} of {b.shape}.")
    partner = dict(zip(of_b, of_a))
    first = Term(a, tuple(range(a.ndim)))
    second = Term(b, tuple([partner.get(axis, a.ndim + axis) for axis in range(b.ndim)]))
    output = first.among(of_a, False) + second.among(of_a, False)
    return _contract(first, second, output).grouped(*_apart(output))


@implements(np.inner, arrays=2)
def _inner(a: Array, b: Array, /) -> Array:
    return _tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


# einsum


def _spelled(sublist: Iterable[Any]) -> str:
    labels = [item if item is ... else operator.index(item) for item in sublist]
    if not all(label is ... or 0 <= label < len(LETTERS) for label in labels):
        raise ValueError(f"einsum: subscripts must be in [0, {len(LETTERS)}), but got {labels}.")
    return "".join(["..." if label is ... else LETTERS[label] for label in labels])


def _subscripts_and_arrays(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    first = operands[0].decode() if isinstance(operands[0], bytes) else operands[0]
    if isinstance(first, str):
        return first.replace(" ", ""), operands[1:]
    inputs = ",".join(map(_spelled, operands[1::2]))
    if len(operands) % 2:
        return f"{inputs}->{_spelled(operands[-1])}", operands[:-1:2]
    return inputs, operands[::2]


def _labels(text: str, ndim: int) -> Labels:
    """Letters count up from 0, and the axes of an ellipsis from its end, as broadcasting does."""
    before, _, after = text.partition("...")
    hidden = range(len(before) + len(after) - ndim, 0)
    return (*map(LETTERS.index, before), *hidden, *map(LETTERS.index, after))


@functools.lru_cache(maxsize=1024)
def _parse(subscripts: str, shapes: tuple[Shape, ...]) -> tuple[list[Labels], Labels, Any]:
    """The labels of each operand, those of the result, and the length of each label."""
    np.einsum(subscripts, *[np.ones((1,) * len(shape)) for shape in shapes])  # judges the syntax
    left, arrow, right = subscripts.partition("->")
    inputs = [_labels(text, len(shape)) for text, shape in zip(left.split(","), shapes)]
    sizes: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes):
        for label, n in zip(labels, shape):
            known = sizes.get(label, 1)
            if n != shape[labels.index(label)] or (n != known and 1 not in (n, known)):
                name = "..." if label < 0 else LETTERS[label]
                raise ValueError(f"einsum: in {subscripts}, the shapes {shapes} differ at {name}.")
            sizes[label] = known if n == 1 else n
    if not arrow:
        right = "..." + "".join([letter for letter in LETTERS if left.count(letter) == 1])
    ndim = len(right.replace("...", "")) + sum(label < 0 for label in sizes)
    return inputs, _labels(right, ndim), sizes


def _plain_term(array: Array, labels: Labels, sizes: dict[int, int]) -> Term:
    """A term with no label twice, and without the axes that would only be broadcast."""
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            array = np.diagonal(array, 0, first, second)
            labels = (*labels[:first], *labels[first + 1 : second], *labels[second + 1 :], label)
    full = tuple([label for label, n in zip(labels, array.shape) if n == sizes[label]])
    return Term(array if full == labels else array.reshape([sizes[k] for k in full]), full)


@functools.lru_cache(maxsize=1024)
def _order(terms: tuple[tuple[Labels, Shape], ...], output: Labels, optimize: Any) -> list[Labels]:
    """For each step, the positions of the terms that it replaces by one at the end."""
    if type(optimize) is bool or optimize is None:
        if len(terms) <= 2:
            return [tuple(range(len(terms)))]
        # With a limit on memory NumPy leaves some terms to one loop over all their labels.
        optimize = ("optimal" if len(terms) <= MAX_OPTIMAL else "greedy", sys.maxsize)
    letters = dict(zip({label: None for labels, _ in terms for label in labels}, LETTERS))
    *inputs, result = ["".join(map(letters.__getitem__, t[0])) for t in (*terms, (output,))]
    blanks = [np.broadcast_to(0, shape) for _, shape in terms]
    return np.einsum_path(f"{','.join(inputs)}->{result}", *blanks, optimize=optimize)[0][1:]


@implements(np.einsum, arrays=0, view=True)
def _einsum(
    *operands: Any,
    dtype: DType = None,
    order: str = "K",
    casting: Any = "safe",
    optimize: object = False,
) -> Array:
    if order != "K":
        raise unsupported(f"The keyword order={order!r} of np.einsum")
    subscripts, given = _subscripts_and_arrays(operands)
    arrays = list(map(as_array, given))
    inputs, output, sizes = _parse(subscripts, tuple([array.shape for array in arrays]))
    dtype = np.result_type(*[array.dtype for array in arrays]) if dtype is None else dtype
    terms = []
    for array, labels in zip(arrays, inputs):
        if not np.can_cast(array.dtype, dtype, casting):
            raise TypeError(f"einsum: casting={casting!r} forbids {array.dtype} to {dtype}.")
        terms.append(_plain_term(array.astype(dtype, copy=False), labels, sizes))

    outline = tuple([(term.labels, term.array.shape) for term in terms])
    find_order = _order.__wrapped__ if isinstance(optimize, list) else _order  # a list is no key
    for step in find_order(outline, output, optimize):
        term, *others = [terms.pop(at) for at in sorted(step, reverse=True)][::-1]
        while others:
            other = others.pop(0)
            needed = set(output).union(*[later.labels for later in terms + others])
            term = _contract(term, other, needed if terms or others else output)
        terms.append(term)
    (term,) = terms
    result = term.summed_to(output).grouped(*_apart(output))
    if result is not arrays[0]:
        return result if output else result[()]
    return result[...] if output else result.copy()
