"""What to call an operation with: numbers from a `Domain`, in shapes and keywords from a `Form`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.typing import DTypeLike

Shape = tuple[int, ...]
CELLS = 1000


class Domain(NamedTuple):
    """The interval that an argument's elements come from. Integers are not differentiated.

    Elements are midpoints of 1,000 equal cells, and no two in one call have the same cell. So
    finite differences cross neither a tie nor a kink at a round number. Of a complex element,
    that is the real part.

    >>> from autograd.testing import Domain, check_operation
    >>> check_operation(np.log1p, Domain(-0.9, 3))
    """

    low: float
    high: float
    kind: type = float

    def at(self, cells: np.ndarray, precision: DTypeLike) -> np.ndarray:
        numbers = np.asarray(self.low + (self.high - self.low) * (cells + 0.5) / CELLS)
        if self.kind is float:
            return numbers.astype(precision)
        if self.kind is complex:  # off the real axis, along which functions have their cuts
            parts = (0.25 + (cells * 37 % 101) / 101) * np.where(cells % 2, 1, -1)
            return np.asarray(numbers + 1j * parts, np.promote_types(precision, np.complex64))
        return np.array(np.floor(numbers), self.kind)


REAL = Domain(-2, 2)
COMPLEX = Domain(-2, 2, complex)
POSITIVE = Domain(0.25, 3)
INTEGER = Domain(0, 8, int)
BOOLEAN = Domain(0, 2, bool)


class Form(NamedTuple):
    """The shape of each argument, and the keywords that go with those shapes.

    >>> from hypothesis import strategies as st
    >>> from autograd.testing import REAL, Form, check_operation
    >>> squares = st.integers(1, 4).map(lambda n: Form([(n, n)], {"axis": 0}))
    >>> check_operation(np.sum, REAL, forms=squares)
    """

    shapes: Sequence[Shape]
    keywords: dict[str, Any] = {}  # noqa: RUF012 (never written to)


Forms = st.SearchStrategy[Form]


def shapes(min_dims: int = 0, max_dims: int = 3, empty: bool = True) -> st.SearchStrategy[Shape]:
    """Small shapes, of which a few have no elements."""
    sides = st.sampled_from([2, 3, 1, 4] * 3 + [0] * empty)
    ranks = st.integers(min_dims, max_dims)
    return ranks.flatmap(lambda rank: st.tuples(*[sides] * rank))


def axis_of(shape: Shape) -> st.SearchStrategy[int]:
    """One axis, counted from either end."""
    return st.integers(-len(shape), len(shape) - 1)


def axes_of(shape: Shape) -> st.SearchStrategy[Any]:
    """Whatever a reduction takes as `axis`."""
    return st.none() | hnp.valid_tuple_axes(len(shape)) | (axis_of(shape) if shape else st.none())


@st.composite
def shrunk(draw: st.DrawFn, shape: Shape) -> Shape:
    """A shape that broadcasts to the given one."""
    kept = shape[draw(st.sampled_from([0, *range(len(shape) + 1)])) :]
    return tuple([draw(st.sampled_from([side, side, 1])) for side in kept])


@st.composite
def broadcasting(draw: st.DrawFn, count: int) -> Form:
    """Arguments that broadcast against each other."""
    shape = draw(shapes())
    return Form([shape] if count == 1 else [draw(shrunk(shape)) for _ in range(count)])


@st.composite
def stacks(draw: st.DrawFn, *cores: str) -> Form:
    """Trailing axes named by letters, as in `stacks("ij", "jk")`, behind axes that broadcast."""
    letters = sorted(set("".join(cores)))
    sides = dict(zip(letters, draw(shapes(len(letters), len(letters)))))
    stack = draw(shapes(max_dims=2))
    return Form([(*draw(shrunk(stack)), *[sides[axis] for axis in core]) for core in cores])


@st.composite
def single(draw: st.DrawFn, min_dims: int = 0, empty: bool = True, **keywords: Any) -> Form:
    """One argument. Each keyword is a strategy, or a function from the shape to a strategy."""
    shape = draw(shapes(min_dims, empty=empty))
    return Form([shape], {key: draw(s(shape) if callable(s) else s) for key, s in keywords.items()})


def reducing(empty: bool = True, **keywords: Any) -> Forms:
    """One argument, with `axis` and `keepdims`."""
    return single(0, empty, **{"axis": axes_of, "keepdims": st.booleans(), **keywords})


@st.composite
def indices(draw: st.DrawFn, shape: Shape, fancy: bool = True) -> Any:
    """An index of integers, slices, new axes and, if `fancy`, masks or arrays with repeats."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    kind = draw(st.sampled_from(["basic", "arrays", "mask"])) if fancy and shape else "basic"
    picked = draw(shapes(1, 2))
    items: list[Any] = []
    for side in shape:
        choice = draw(st.integers(0, 3)) if side else 0
        if choice == 1:
            items.append(int(rng.integers(-side, side)))
        elif choice > 1 and kind == "arrays":
            items.append(np.array(rng.integers(-min(side, 3), min(side, 3), draw(shrunk(picked)))))
        else:
            items.append(draw(st.slices(side)) if choice else slice(None))
    start = draw(st.integers(0, len(shape)))
    end = draw(st.integers(start, len(shape)))
    if kind == "mask" and start < end:
        items[start:end] = [rng.random(shape[start:end]) < 0.6]
    elif draw(st.booleans()):
        items[start:end] = [...] if end < len(shape) or draw(st.booleans()) else []
    if draw(st.integers(0, 3)) == 3:
        items.insert(draw(st.integers(0, len(items))), None)
    return items[0] if len(items) == 1 else tuple(items)


def _unaligned(array: np.ndarray) -> np.ndarray:
    memory = np.zeros(array.nbytes + 1, np.uint8)[1:]
    shifted = memory.view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


# The same numbers, laid out in memory in each way that users bring them.
LAYOUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "contiguous": lambda array: array,
    "transposed": lambda array: array.copy("F"),
    "strided": lambda array: np.stack([array, array], -1)[..., 0],
    "reversed": lambda array: array[::-1].copy()[::-1] if array.ndim else array,
    "unaligned": _unaligned,
}


class Example(NamedTuple):
    """Read-only arguments, of which those at the positions `chosen` are to be Values."""

    args: list[Any]
    keywords: dict[str, Any]
    chosen: tuple[int, ...]
    seed: int
    domains: Sequence[Domain]

    def redrawn(self, count: int) -> list[np.ndarray]:
        """For each argument, a stack of `count` others of its shape, dtype and domain."""
        rng = np.random.default_rng(self.seed + 1)
        shapes = list(map(np.shape, self.args))
        draws = zip(*[_cells(rng, shapes) for _ in range(count)])
        return [
            domain.at(np.stack(cells), np.result_type(arg))
            for domain, cells, arg in zip(self.domains, draws, self.args)
        ]


def _cells(rng: np.random.Generator, shapes: Sequence[Shape]) -> list[np.ndarray]:
    sizes = list(map(math.prod, shapes))
    cells = np.split(np.resize(rng.permutation(CELLS), sum(sizes)), np.cumsum(sizes)[:-1])
    return [own.reshape(shape) for own, shape in zip(cells, shapes)]


@st.composite
def calls(draw: st.DrawFn, domains: Sequence[Domain], forms: Forms) -> Example:
    """Arguments of mixed precision and layout. A constant scalar may be a Python number."""
    form = draw(forms)
    if len(form.shapes) != len(domains):
        raise ValueError(f"There are {len(domains)} domains for {len(form.shapes)} shapes.")
    positions = range(len(domains))
    one = draw(
        st.sampled_from(
            [at for at in positions if domains[at].kind in (float, complex)] or positions
        )
    )
    chosen = tuple([at for at in positions if at == one or not draw(st.booleans())])
    seed = draw(st.integers(0, 2**16))
    args = []
    for at, cells in enumerate(_cells(np.random.default_rng(seed), form.shapes)):
        precision = draw(st.sampled_from([np.float64, np.float64, np.float32]))
        layout = LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))]
        array = layout(domains[at].at(cells, precision))
        array.flags.writeable = False
        is_number = not array.ndim and at not in chosen and draw(st.booleans())
        args.append(array.item() if is_number else array)
    return Example(args, form.keywords, chosen, seed, domains)
