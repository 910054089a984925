"""Flattening a module into its leaves and a *layout*, and building it again.

The layout is a hashable list of steps and constants. `jit` reuses a program for equal layouts.
"""

import gc
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

import autograd as ag
from nn._arguments import Tree
from nn.roles import Mark, Role, in_role, is_new_leaf, role_of

# A leaf is known by being a Value, or by a `Mark` on its place, as in a gradient of plain arrays.
# A module keeps its marks in this attribute, which nests as the attributes do.
MARKS = "_parameter_marks"
COLUMNS = "_fitted_columns"  # the attribute in which `fit` notes the columns of a data frame

Path = tuple[Any, ...]
Step = tuple[Any, Any]
_CONTAINERS = (list, tuple, dict, OrderedDict)


class ModuleBase:
    """The base of `Module`, by which a walk recognises one."""


@dataclass(frozen=True, slots=True)
class Constant:
    """Something beside the parameters, which is hashed and compared by `key`."""

    key: object
    content: Any = field(compare=False)


class Layout(NamedTuple):
    steps: tuple[Step, ...]
    constants: tuple[Constant, ...]
    roles: Constant  # a model matches its gradient or a frozen copy, so only buffers are compared


class Walk:
    """The leaves of a module, its constants, and the steps that put them back together."""

    def __init__(self, module: ModuleBase) -> None:
        self.leaves: list[Any] = []
        self.marks: list[Mark | None] = []
        self.constants: list[tuple[Path, Any]] = []
        self.steps: list[Step] = []
        self.paths: list[Path] = []  # to the first use of each leaf
        self.layers: list[tuple[Path, Any]] = []  # modules, and other things that can be called
        self.ties: list[tuple[Path, Path]] = []  # a later use of a part, and its first
        self.numbers: dict[Any, int] = {}
        self.modules: dict[int, tuple[int, Path]] = {}  # by id: its number, and its first path
        self.module(module, ())

    def module(self, module: ModuleBase, path: Path) -> None:
        self.modules[id(module)] = len(self.modules), path
        self.layers.append((path, module))
        attributes = module.__dict__.copy()
        self.container(module, attributes, attributes.pop(MARKS, None), path)

    def container(self, whole: object, parts: dict[Any, Any], marks: Tree, path: Path) -> None:
        steps, numbers = self.steps, self.numbers
        steps.append((type(whole), tuple(parts)))
        for key, thing in parts.items():
            mark = marks and marks.get(key)
            own, inner = (mark, None) if type(mark) is Mark else (None, mark)
            is_value = isinstance(thing, ag.Value)
            if is_value or (own and (own.takes_anything or type(thing) is np.ndarray)):
                # Equal leaves that are no Values, such as zeros, may well be one object.
                identity = id(thing) if is_value else (id(thing), mark)
                if identity not in numbers:
                    numbers[identity] = len(numbers)
                    self.leaves.append(thing)
                    self.marks.append(own)
                    self.paths.append((*path, key))
                else:
                    self.ties.append(((*path, key), self.paths[numbers[identity]]))
                steps.append(("leaf", numbers[identity]))
            elif isinstance(thing, ModuleBase):
                if id(thing) in self.modules:
                    number, first = self.modules[id(thing)]
                    steps.append(("module", number))
                    self.ties.append(((*path, key), first))
                else:
                    self.module(thing, (*path, key))
            elif thing is not None and (inside := _take_apart(thing, inner)) is not None:
                self.container(thing, inside, inner, (*path, key))
            else:
                steps.append(("constant", len(self.constants)))
                self.constants.append(((*path, key), thing))
                if callable(thing):
                    self.layers.append(((*path, key), thing))

    def roles(self) -> list[Role]:
        return list(map(role_of, self.leaves, self.marks))

    def layout(self, constants: Iterable[Constant]) -> Layout:
        roles = self.roles()
        buffers = tuple([role is Role.BUFFER for role in roles])
        return Layout(tuple(self.steps), tuple(constants), Constant(buffers, roles))


@dataclass(slots=True)
class _Pinned:
    """A leaf that keeps the role of its place. The module that is built around it notes that."""

    leaf: Any
    role: Role


def values_in(module: ModuleBase) -> list[ag.Value]:
    """The Values that a `Walk` would find, in any order and in a third of the time."""
    values, seen, things = [], {id(module)}, [*vars(module).values()]
    for thing in things:
        if isinstance(thing, ag.Value):
            values.append(thing)
        elif isinstance(thing, ModuleBase):
            things += () if id(thing) in seen else vars(thing).values()
            seen.add(id(thing))
        elif thing is not None and (inside := _take_apart(thing, None)):
            things += inside.values()
    return values


def roles(model: Tree, bare: Role | None = None) -> list[Role]:
    """The role of each of `ag.leaves(model)`. `bare` is that of any which is in no module."""
    if isinstance(model, ModuleBase):
        return Walk(model).roles()
    pinned = [_Pinned(leaf, bare or role_of(leaf)) for leaf in ag.leaves(model)]
    with_leaves(model, pinned)
    return [each.role for each in pinned]


def with_leaves(tree: Tree, leaves: Iterable[Any]) -> Tree:
    remaining = iter(leaves)
    return ag.tree_map(lambda _: next(remaining), tree)


def without_history(tree: Tree) -> Tree:
    """`ag.stop_gradient`, except that it freezes nothing in a module."""
    if isinstance(tree, ModuleBase):
        stopped = map(ag.stop_gradient, ag.leaves(tree))
        return with_leaves(tree, [_Pinned(leaf, Role.TRAINABLE) for leaf in stopped])
    if type(tree) in (list, tuple):
        return type(tree)(map(without_history, tree))
    if type(tree) is dict:
        return {key: without_history(part) for key, part in tree.items()}
    return ag.stop_gradient(tree)


def marks_in(thing: object) -> dict[Any, Any]:
    """Marks for the Values in a container, whose places stay leaves if they are given arrays."""
    marks = {}
    for key, part in _take_apart(thing, None).items() if type(thing) in _CONTAINERS else ():  # type: ignore[union-attr]
        if mark := Mark(role_of(part)) if isinstance(part, ag.Value) else marks_in(part):
            marks[key] = mark
    return marks


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def modules_in(model: Tree) -> list[Any]:
    """The model and each module inside it, once."""
    layers = Walk(model).layers if isinstance(model, ModuleBase) else []
    return [layer for _, layer in layers if isinstance(layer, ModuleBase)]


def contents(model: Tree) -> dict[str, object]:
    """The leaves and the constants of a module, by name."""
    if not isinstance(model, ModuleBase):
        return {}
    walk = Walk(model)
    named = [*zip(walk.paths, walk.leaves), *walk.constants]
    return {dotted(at): x for at, x in named if type(x) is not Constant}  # those are new each walk


def with_constants(module: ModuleBase, new: dict[str, Any]) -> Any:
    """A copy of a module, with other constants under some of the names that `contents` gives."""
    walk = Walk(module)
    constants = [Constant(None, new.get(dotted(path), old)) for path, old in walk.constants]
    return unflatten(walk.layout(constants), walk.leaves)


class _Builder:
    """Follows the steps of a walk, to build the module again around other leaves."""

    def __init__(self, layout: Layout, leaves: Iterable[Any]) -> None:
        self.steps, self.constants = iter(layout.steps), layout.constants
        leaves = list(leaves)
        self.leaves = [_placed(x, role, leaves) for x, role in zip(leaves, layout.roles.content)]
        self.modules: list[ModuleBase] = []

    def build(self) -> tuple[Any, Any]:
        """The next thing, and the marks that its module needs to find the leaves in it."""
        kind, detail = next(self.steps)
        if kind == "leaf":
            return self.leaves[detail]
        if kind == "constant":
            return self.constants[detail].content, None
        if kind == "module":
            return self.modules[detail], None
        if issubclass(kind, ModuleBase):
            return self.module(kind, detail), None
        parts, marks = self.parts(detail)
        return _put_together(kind, parts), marks

    def module(self, kind: type[ModuleBase], names: tuple[str, ...]) -> ModuleBase:
        module = object.__new__(kind)
        self.modules.append(module)  # before its attributes, which may point back to it
        attributes, marks = self.parts(names)
        vars(module).update(attributes | {MARKS: marks} if marks else attributes)
        return module

    def parts(self, keys: tuple[Any, ...]) -> tuple[dict[Any, Any], dict[Any, Any]]:
        parts, marks = {}, {}
        for key in keys:
            parts[key], mark = self.build()
            if mark:
                marks[key] = mark
        return parts, marks


def _placed(leaf: Any, role: Role, leaves: list[Any]) -> tuple[Any, Mark]:
    """What stands in a leaf's place, and the mark on that."""
    if is_pinned := type(leaf) is _Pinned:
        leaf.role, leaf = role, leaf.leaf
    elif role is Role.BUFFER and is_new_leaf(leaf):
        leaf = in_role(leaf.data, role, leaf.name)
    elif role is not Role.TRAINABLE and issubclass(type(leaf), np.ndarray | np.inexact):
        # `jit` gives arrays for constants. Beside new leaves they must be Values, for `backward`.
        if any(isinstance(other, ag.Value) and other.is_leaf for other in leaves):
            leaf = in_role(leaf, role)
        elif role is Role.BUFFER:
            leaf = np.asarray(leaf)  # a scalar cannot be written to
    return leaf, Mark(role, not isinstance(leaf, ag.Value), id(leaf), is_pinned)


def _take_apart(thing: Any, marks: Tree) -> dict[Any, Any] | None:
    """The contents of a container, or None for a constant."""
    kind = type(thing)
    if kind is list or kind is tuple or (isinstance(thing, tuple) and hasattr(kind, "_make")):
        return dict(enumerate(thing))
    if kind is dict or kind is OrderedDict:
        return thing
    # A stored method or closure is rebuilt too, or `grad` would miss the parameters that it uses.
    if kind is MethodType and isinstance(thing.__self__, ModuleBase):
        return {"function": thing.__func__, "module": thing.__self__}
    if kind is FunctionType and (marks or holds_parameters(thing)):
        code, namespace = thing.__code__, thing.__globals__
        return {
            "source": Constant((id(code), id(namespace)), (code, namespace)),
            "defaults": thing.__defaults__,
            "keywords": thing.__kwdefaults__,
            "captured": [cell.cell_contents for cell in thing.__closure__ or ()],
        }
    return None


def _put_together(kind: Any, parts: dict[Any, Any]) -> Any:
    """The inverse of `_take_apart`."""
    if kind is MethodType:
        return MethodType(parts["function"], parts["module"])
    if kind is FunctionType:
        (code, namespace), cells = parts["source"].content, tuple(map(CellType, parts["captured"]))
        function = FunctionType(code, namespace, None, parts["defaults"], cells)
        function.__kwdefaults__ = parts["keywords"]
        return function
    if issubclass(kind, dict):
        return kind(parts)
    return getattr(kind, "_make", kind)(parts.values())


def flatten(module: ModuleBase) -> tuple[list[Any], Layout]:
    walk = Walk(module)
    for _, constant in walk.constants:
        if holds_parameters(constant):
            raise TypeError(
                f"{type(module).__name__} keeps a Value or a Module inside a "
                f"{type(constant).__name__}, where no gradient would reach it. Keep it in an "
                "attribute, a list, a tuple, a dict or another Module."
            )
    return walk.leaves, walk.layout([freeze(x) for _, x in walk.constants])


def untrained(layout: Layout) -> list[bool]:
    return [role is not Role.TRAINABLE for role in layout.roles.content]


def unflatten(layout: Layout, leaves: Iterable[Any]) -> ModuleBase:
    return _Builder(layout, leaves).build()[0]


def freeze(thing: Any) -> Constant:
    """Keys differ where behaviour could: 1, 1.0 and True, the two zeros, a changed array."""
    kind = type(thing)
    if kind is np.ndarray and not thing.dtype.hasobject:
        # A read-only copy, so that the content stays what the key says.
        bits = thing.tobytes()
        copy = np.ndarray(thing.shape, thing.dtype, bits)
        return Constant((kind, thing.dtype, thing.shape, bits), copy)
    if isinstance(thing, float | complex | np.inexact):
        return Constant((kind, np.asarray(thing).tobytes()), thing)
    try:
        hash(thing)
    except TypeError:
        return Constant(id(thing), thing)
    return Constant((kind, thing), thing)


_DEAD_ENDS = (str, type, ModuleType, np.ufunc, Constant)


def holds_parameters(thing: object, depth: int = 4) -> bool:
    """Whether a Value or a module is at most `depth` references away, not counting globals."""
    level = [thing]
    for remaining in range(depth, -1, -1):
        inside: list[Any] = []
        for part in level:
            if isinstance(part, ag.Value | ModuleBase):
                return True
            if type(part) is FunctionType:
                inside += (*(part.__closure__ or ()), part.__defaults__, part.__kwdefaults__)
            elif remaining and part is not None and not isinstance(part, _DEAD_ENDS):
                inside += gc.get_referents(part)
        if not inside:
            break
        level = inside
    return False
