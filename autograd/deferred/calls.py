"""A call as a key: its function, and for each argument what is the same from step to step."""

from __future__ import annotations

import enum
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from autograd.core.mode import EAGER, MODE, USER_TAG
from autograd.core.node import leaf
from autograd.core.value import Value, constant, value_of
from autograd.deferred.costs import running_cost
from autograd.engine.aliasing import root_of
from autograd.engine.operation import Operation, identity, pick
from autograd.engine.traits import Family
from autograd.ops.indexing.primitives import getitem, take
from autograd.tracing.graph import Slot, Step, guard
from autograd.tracing.trace import record
from autograd.util.arrays import is_inexact, made_up
from autograd.util.purity import IS_TRIAL
from autograd.util.refusals import ignoring_refusals
from autograd.util.trees import leaves

Key = tuple[Any, ...]  # the function, the names of the keywords, and a part for each argument
NUMBER = "a Python number, which may change from step to step"
MAX_DISTINCT = 100  # kinds of call that are counted, for the cost of compiling


class Kind(NamedTuple):
    """An array, NumPy scalar or Value without its numbers. As a part of a key, a new input."""

    type: type
    shape: tuple[int, ...]
    dtype: np.dtype
    tags: int | None  # None if it is no Value

    @staticmethod
    def of(value: Value) -> Kind:
        return Kind(type(value._data), value.shape, value.dtype, value._tags)

    def example(self) -> Any:
        data = np.array(made_up(self.shape, self.dtype))
        data = data if self.type is np.ndarray else data[()]
        return data if self.tags is None else value_of(data, leaf(data, self.tags), self.tags)


class Input:
    """As a part of a key, an input that an earlier call has taken already."""

    __slots__ = ("at",)

    def __init__(self, at: int) -> None:
        self.at = at


input_at = functools.cache(Input)


class Fixed(NamedTuple):
    """A setting, such as an axis. The type keeps 1, 1.0 and True apart."""

    type: type
    value: object
    text: str = ""  # of a float, which tells the two zeros apart


class Nested(NamedTuple):
    type: Callable[..., Any]  # tuple, list, slice or `overlapping`
    parts: Key


class Stranger(NamedTuple):
    """The result of a call in another backlog."""

    kind: Kind


class Verdict(enum.Enum):
    """What to do with a call that cannot be put off."""

    AT_ONCE = enum.auto()
    NEEDS_NUMBERS = enum.auto()  # such as a comparison, whose result has no graph


class Outcome(NamedTuple):
    """What is known about a call that can be put off."""

    kind: Kind | None  # of its result; None if that is a list or a tuple
    nodes: int = 0
    work: float = 0
    is_view: bool = False  # its result may be a view of its first argument
    checks_index: bool = False
    may_fail: bool = False  # on its numbers, so NumPy runs it at once, though with no graph
    copies: int = 0  # elements, for a write
    is_elementwise: bool = False
    is_on_scalars: bool = False  # of float64, and it would serve for vectors too
    step: Step | None = None  # the one primitive that it applies to its arguments, if that is all
    several: tuple[Kind, ...] = ()  # the kinds in such a list
    pack: Callable[[list[Any]], Any] = list  # makes that of the Values


class Prefix:
    """The calls so far, as a node of a tree. As a part of a key, the result of the last of them."""

    __slots__ = (
        *("at", "copied", "distinct", "following", "inputs", "is_on_scalars", "is_plain", "key"),
        *("kind", "levels", "nodes", "numbers", "outcome", "parent", "tags", "tags_used", "uses"),
        *("work", "has_tape"),
    )

    def __init__(self, parent: Any, key: Key, outcome: Outcome, inputs: int, numbers: int) -> None:
        self.parent: Prefix = parent
        self.key, self.outcome = key, outcome
        self.kind: Any = outcome.kind
        self.tags: int = (outcome.kind and outcome.kind.tags) or 0
        self.is_plain = not any([*outcome[3:6], outcome.several])
        self.following: dict[Key, Prefix | Verdict] = {}
        self.uses: dict[object, Any] | None = None  # the programs that end here: see `programs`
        self.levels: Any = None
        # The rest is about all the calls.
        self.inputs, self.numbers = inputs, numbers
        self.at: int = parent.at + 1
        self.work: float = parent.work + outcome.work
        self.nodes: int = parent.nodes + outcome.nodes
        self.copied: int = parent.copied + outcome.copies
        self.tags_used: int = parent.tags_used | self.tags
        self.has_tape: bool = parent.has_tape  # a transform's own call is among them
        self.is_on_scalars: bool = parent.is_on_scalars and outcome.is_on_scalars
        known = parent.distinct
        is_new = id(outcome) not in known and len(known) < MAX_DISTINCT
        self.distinct: frozenset[int] = known | {id(outcome)} if is_new else known

    @staticmethod
    def empty() -> Prefix:
        sums = dict.fromkeys(["work", "nodes", "copied", "tags_used", "has_tape"], 0)
        nothing = SimpleNamespace(at=-2, is_on_scalars=True, distinct=frozenset(), **sums)
        return Prefix(nothing, (), Outcome(None, is_on_scalars=True), 0, 0)

    def path(self, start: int = 0) -> list[Prefix]:
        path, prefix = [], self
        while prefix.at >= start:
            path.append(prefix)
            prefix = prefix.parent
        return path[::-1]

    def on_plain(self, find: Callable[[Any], Any]) -> Any:
        """The result of the last call, on arrays in place of Values."""
        if type(source := self.key[2]) is Prefix and source.kind is None:
            return self.key[0](find(source))
        if (step := self.outcome.step) is not None:
            return step.op.forward(*map(find, self.key[2:]), **step.kwargs)
        args, kwargs = decoded(self.key, lambda part: _as_given(part, find(part)))
        result = self.key[0](*args, **kwargs)
        return _numbers(result) if self.kind else list(map(_numbers, result))


def _numbers(result: Any) -> Any:
    return result._data if isinstance(result, Value) else result


def _as_given(part: Any, data: Any) -> Any:
    """NumPy's own methods and functions would not check what ours do."""
    is_plain = part is NUMBER or (type(part) is tuple and part[3] is None) or not is_inexact(data)
    return data if is_plain else constant(data)


@functools.cache
def item_at(at: int) -> Callable[[list[Any]], Any]:
    return lambda results: results[at]


_windows = Operation(
    lambda x, shape, steps: as_strided(x, shape, [n * x.itemsize for n in steps], writeable=False),
    [],
    "overlapping windows",
    family=Family.SHAPE,
)


def overlapping(parts: list[Any]) -> Any:
    """A plain array that shows each number several times, from those numbers and its strides."""
    return _windows.apply(parts[0], shape=parts[1], steps=parts[2])


def assigned(x: Value, index: Any, new: Any) -> Value:
    """`x[index] = new`, as a call with a result."""
    written = x._held()
    written[index] = new
    return written


def decoded(key: Key, find: Callable[[Any], Any]) -> tuple[list[Any], dict[str, Any]]:
    """The arguments and keywords of a call. `find` gives the array or the number for a part."""
    args = [_argument(part, find) for part in key[2:]]
    split = len(args) - len(key[1])
    return args[:split], dict(zip(key[1], args[split:]))


def _argument(part: Any, find: Callable[[Any], Any]) -> Any:
    if type(part) is Fixed:
        return part.value
    if type(part) is Nested:
        items = [_argument(item, find) for item in part.parts]
        return slice(*items) if part.type is slice else part.type(items)
    return find(part)


def finder(results: Any, inputs: Any, new: Iterator[Any], numbers: Iterator[Any]) -> Any:
    """A `find` for calls that are decoded in their order."""

    def find(part: Any) -> Any:
        if type(part) is Prefix:
            return results[part.at]
        if type(part) is Input:
            return inputs[part.at]
        return next(numbers if part is NUMBER else new)

    return find


def general(part: Any, inputs: list[Kind]) -> Any:
    """A part of a key, with its kind in place of each reference."""
    if type(part) is Nested:
        return Nested(part.type, tuple([general(item, inputs) for item in part.parts]))
    part = inputs[part.at] if type(part) is Input else part
    if type(part) is tuple:
        return Kind(*part)
    return part.kind if type(part) in (Prefix, Stranger) else part


@functools.lru_cache(maxsize=4096)
def examined(key: Key) -> Outcome | Verdict:
    """Try a call, whose parts are `general`, on made-up numbers: once as it is, and once traced."""
    arrays: list[Any] = []

    def example(part: Any) -> Any:
        if part is NUMBER:
            return 1.5
        arrays.append(part.example())
        return arrays[-1]

    def traced(*inputs: Any) -> Any:
        given = iter(inputs)
        args, kwargs = decoded(key, lambda part: 1.5 if part is NUMBER else next(given))
        return key[0](*args, **kwargs)

    try:
        with (
            MODE.using(EAGER),
            ignoring_refusals(),
            np.errstate(all="ignore"),
            IS_TRIAL.using(True),
        ):
            args, kwargs = decoded(key, example)
            result = key[0](*args, **kwargs)
            recording, _ = record(traced, arrays, all_live=False)
    except Exception:  # the real call then raises it, if it does
        return Verdict.AT_ONCE
    steps = recording.graph.steps
    if recording.written or recording.captured or recording.caught or result is None:
        return Verdict.AT_ONCE
    several = list(result) if isinstance(result, list | tuple) else []
    if not all(isinstance(y, Value) and y._tags for y in several or [result]):
        if any(isinstance(y, Value) and y._tags for y in leaves(result)):
            return Verdict.AT_ONCE
        is_about_shapes = not steps and not recording.graph.outputs
        return Verdict.AT_ONCE if is_about_shapes else Verdict.NEEDS_NUMBERS
    results, ids = several or [result], set(map(id, arrays))
    writes, ops = key[0] is assigned, {step.op for step in steps}
    is_unknown = any(op is guard or op.is_opaque or op.family is Family.LOOP for op in ops - {pick})
    if (
        is_unknown
        or (recording.depends_on_layout and not writes)
        or not ids.isdisjoint(map(id, results))
    ):
        return Verdict.AT_ONCE
    by_arrays = any(
        s.op.family is Family.INDEX and len(s.args) > 1 + (s.op is not take) for s in steps
    )
    checks_index = by_arrays and key[0] in (getitem, assigned)
    has_integers = any(x.dtype.kind in "iu" for x in arrays)
    # Whether a reshape is a view depends on the layout, so whatever only moves elements counts.
    moving = {op for op in ops if op.family in (Family.SHAPE, Family.INDEX)}
    moves = ops - {identity} == moving and ops != {identity} and not writes
    is_view = any(type(y._data) is np.ndarray and (moves or id(root_of(y)) in ids) for y in results)
    if is_view and [id(x) for x in arrays if isinstance(x, Value)] != [id(args[0])]:
        return Verdict.AT_ONCE
    sizes = [math.prod(s.spec.shape) for s in steps if type(s.spec) is not list]
    kind = None if several else Kind.of(result)
    is_elementwise = all(op.family is Family.ELEMENTWISE and not op.may_fail for op in ops)
    return Outcome(
        kind,
        len(steps),
        running_cost(len(steps), 0 if moves else sum(sizes)),
        is_view,
        checks_index,
        may_fail=any(op.may_fail for op in ops - {pick})
        or (by_arrays and has_integers and not checks_index),
        copies=results[0].size * writes,
        is_elementwise=is_elementwise,
        is_on_scalars=is_elementwise and kind is not None and _is_on_scalars(key, kind),
        step=steps[0] if kind and _is_one_step(key, steps) else None,
        several=tuple(map(Kind.of, several)),
        pack=getattr(result, "_make", type(result)) if several else list,
    )


def _is_on_scalars(key: Key, kind: Kind) -> bool:
    kinds = [kind, *[part for part in key[2:] if part is not NUMBER and type(part) is not Fixed]]
    return (
        all(type(each) is Kind and each.type is np.float64 for each in kinds)
        and kind.tags == USER_TAG
        and _serves_vectors(key)
    )


def _serves_vectors(key: Key) -> bool:
    """A sum of one number, say, is made of no reduction, but would be for several."""
    vector = Kind(np.ndarray, (2,), np.dtype(float), USER_TAG)
    parts = [part if type(part) is Fixed else vector for part in key[2:]]
    outcome = examined((*key[:2], *parts))
    return type(outcome) is Outcome and outcome.kind == vector and outcome.is_elementwise


def _is_one_step(key: Key, steps: list[Step]) -> bool:
    slots = (Slot(at) for at in itertools.count())
    expected = [1.5 if part is NUMBER else next(slots) for part in key[2:]]
    if len(steps) != 1 or not all(part is NUMBER or type(part) is Kind for part in key[2:]):
        return False
    return [(type(x), repr(x)) for x in steps[0].args] == [(type(x), repr(x)) for x in expected]
