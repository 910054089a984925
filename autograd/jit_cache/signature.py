"""What must be the same about two calls for one compiled program to serve both."""

import copy
import pickle
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np
from numpy.random import Generator

from autograd.core.mode import DIFFERENTIATING, MODE
from autograd.core.node import Args
from autograd.core.value import Value
from autograd.engine.python_floats import PythonFloat
from autograd.engine.types import Operand
from autograd.tracing.arguments import containers, has_own_meaning, is_rearranged
from autograd.tracing.graph import Spec
from autograd.tracing.noise import sources, tracing_draws, with_draws
from autograd.tracing.trace import IMMUTABLE, Recording, current_trace, is_users_leaf
from autograd.transforms.forward import TRANSPOSING
from autograd.util.arrays import as_numbers, shape_of
from autograd.util.trees import constant_leaves, flatten_arguments, is_list_of_numbers, replaced


class Identity:
    """An argument that is no array, known by its identity. Its state is watched separately."""

    def __init__(self, thing: Any) -> None:
        self.thing = thing
        self.key: Any = id(thing)
        # These are made anew wherever they are written, so it is their parts that count.
        if type(thing) is MethodType:
            self.key = id(thing.__func__), id(thing.__self__)
        elif type(thing) in (slice, range):
            parts = thing.start, thing.stop, thing.step
            self.key = type(thing), *[(n,) if type(n) is int else id(n) for n in parts]

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.key == self.key


def _is_array(leaf: object) -> bool:
    if isinstance(leaf, Value):
        return True
    if isinstance(leaf, np.generic):
        return leaf.dtype.kind not in "SUT"
    return type(leaf) is float or (isinstance(leaf, np.ndarray) and not has_own_meaning(leaf))


class Invocation:
    """The arguments of one call, split into arrays to trace and the signature of the rest.

    `as_arrays` traces lists of numbers and data frames too, which suits a drawing.
    """

    def __init__(self, args: Args, kwargs: dict[str, Any], as_arrays: bool = True) -> None:
        self.leaves, self.structure = flatten_arguments((args, kwargs))
        self.traced: list[int] = []
        self.inputs: list[Any] = []
        self.objects: list[Any] = []
        self.generators: dict[int, Generator] = {}  # by position
        layouts: list[Any] = []  # they decide whether a write to a reshape reaches its source
        self.changed_containers = False
        self.lists: dict[int, bytes] = {}  # lists of numbers by position, to the last bit
        self.foreign: type | None = None  # of an array that a Value cannot stand for
        kinds: list[Any] = []
        for position, leaf in enumerate(self.leaves):
            if _is_array(leaf) or (
                as_arrays and (is_list_of_numbers(leaf) or has_own_meaning(leaf))
            ):
                data = leaf if isinstance(leaf, Value) else as_numbers(leaf)
                self.traced.append(position)
                self.inputs.append(data)
                numbers = getattr(data, "_data", data)
                kinds.append(Spec.of(numbers))
                if type(numbers) is np.ndarray and not numbers.flags.c_contiguous:
                    layouts.append((position, numbers.strides))
            elif type(leaf) is Generator:
                self.generators[position] = leaf
                kinds.append(Generator)
            elif isinstance(leaf, IMMUTABLE):
                kinds.append((type(leaf), leaf))
            elif is_list_of_numbers(leaf):
                self.lists[position] = pickle.dumps(leaf)
                kinds.append(self.lists[position])
            else:
                self.foreign = type(leaf) if has_own_meaning(leaf) else self.foreign
                self.objects.append(leaf)
                kinds.append(Identity(leaf))
        # Structures are equal whatever the order of a dict, but a function may iterate over one.
        orders = key_orders((args, kwargs))
        constants = tuple(constant_leaves(self.structure) or ())  # `==` skips these too
        floats = tuple([at for at, x in enumerate(self.inputs) if type(x) is PythonFloat])
        self.signature = (self.structure, orders, constants, floats, TRANSPOSING.get(), *kinds)
        # Signatures that differ in static arguments alone share a budget of traces.
        self.family = tuple([kind for kind in kinds if type(kind) is Spec])
        self.values = tuple([isinstance(x, Value) for x in self.inputs])
        # `x += 1` changes a scalar that is a 0-d array or a user's leaf, and no other.
        scalars = [x for x in self.inputs if not shape_of(x)]
        self.scalar_leaves = [is_users_leaf(x) for x in scalars if isinstance(x, Value)]
        types = [type(getattr(x, "_data", x)) for x in scalars]
        # Compared only for a recording that `depends_on_layout`.
        self.layout_key = (self.values, layouts, roles(self.inputs), types)
        self.is_contiguous = not layouts

    @property
    def roots(self) -> list[Any]:
        """The arguments whose state counts, and the strings, which may name some."""
        texts = [leaf for leaf in self.leaves if type(leaf) is str]
        return [*self.objects, *containers(self.structure, self.leaves), *texts]

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function` as a function of the traced leaves."""

        def of_inputs(*inputs: Operand) -> Any:
            leaves = replaced(self.leaves, self.traced, inputs)
            for at in self.lists:
                leaves[at] = copy.deepcopy(leaves[at])
            before = [pickle.dumps(leaves[at]) for at in self.lists]
            trace = current_trace()
            assert trace is not None
            with tracing_draws(trace, list(self.generators.values())) as generators:
                leaves = replaced(leaves, self.generators, generators)
                args, kwargs = self.structure.unflatten(leaves)
                result = function(*args, **kwargs)
            self.changed_containers = is_rearranged((args, kwargs), self.structure, leaves) or (
                before != [pickle.dumps(leaves[at]) for at in self.lists]
            )
            return result

        return of_inputs

    def with_draws(self, run: Callable[..., list[Any]], recording: Recording) -> list[Any]:
        """`run` on all the inputs of a recording, whose draws use this call's generators."""
        generators = sources(list(self.generators.values()))
        return with_draws(run, [*self.inputs, *recording.captured], generators)

    def is_converted(self, position: int) -> bool:
        """Whether an input is a copy of what the caller gave, in another dtype or byte order."""
        if position >= len(self.inputs):
            return False
        leaf, data = self.leaves[self.traced[position]], self.inputs[position]
        return data is not leaf and not (isinstance(leaf, np.ndarray) and data.base is leaf)


def roles(inputs: Args) -> list[tuple[bool, bool, bool]]:
    """For each Value, whether it is a user's leaf, is outside any derivative, and is tracked."""
    visible = MODE.get().visible
    values, is_free = [x for x in inputs if isinstance(x, Value)], not DIFFERENTIATING.get()
    return [(is_users_leaf(x), is_free, bool(x._tags & visible)) for x in values]


def key_orders(tree: object) -> tuple[Any, ...]:
    if isinstance(tree, dict):
        return (*tree, *[key for item in tree.values() for key in key_orders(item)])
    if isinstance(tree, tuple | list) and not is_list_of_numbers(tree):
        return tuple([key for item in tree for key in key_orders(item)])
    return ()
