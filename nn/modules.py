"""`Module`: a plain class that transforms see as a tree, whose leaves are its parameters.

Flattening gives the parameters and a *layout*: a hashable list of steps, from which a module
like it can be built around other leaves.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np

import autograd as ag
from nn.constants import Body, Constant, freeze, reaches

# A parameter is known by being a Value. A module that was built around other leaves (a gradient
# holds plain arrays) marks their places in this attribute, which nests as the attributes do.
MARKS = "_parameter_marks"

Path = tuple[Any, ...]
Step = tuple[Any, Any]
Layout = tuple[tuple[Step, ...], tuple[Constant, ...]]


class Module:
    """A model or a part of one. Subclass it, and keep the parameters in attributes.

    The parameters are the `Value`s in its attributes and in their lists, tuples, dicts and
    modules. One that is used twice counts once. Everything else, plain arrays too, is constant.

    >>> class Line(nn.Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = ag.Value(2.0), 1.0
    ...     def __call__(self, x):
    ...         return self.slope * x + self.offset
    >>> with ag.no_grad():
    ...     gradient = ag.grad(lambda line: line(3.0))(Line())
    >>> float(gradient.slope), gradient.offset
    (3.0, 1.0)
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if any(vars(base).get("__slots__") for base in cls.__mro__):
            raise TypeError(f"{cls.__name__} has __slots__, where a Module finds no parameters.")
        ag.register_tree(cls, _flatten, _unflatten)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        remedy = "rename its forward to" if hasattr(self, "forward") else "define"
        raise TypeError(f"To call a {type(self).__name__}, {remedy} __call__.")

    def parameters(self) -> list[Any]:
        """Each parameter once, in the order in which the attributes were set.

        >>> [parameter.shape for parameter in nn.Linear(3, 2).parameters()]
        [(3, 2), (2,)]
        """
        return Walk(self).parameters

    def named_parameters(self) -> list[tuple[str, Any]]:
        """The parameters, each with the attributes and keys that first lead to it.

        >>> [name for name, _ in nn.MLP([3, 2]).named_parameters()]
        ['layers.0.weight', 'layers.0.bias']
        """
        walk = Walk(self)
        return list(zip(map(dotted, walk.paths), walk.parameters))

    def zero_grad(self) -> None:
        """Clear the `.grad` of every parameter, to which `backward` would otherwise add.

        >>> layer = nn.Linear(1, 1)
        >>> layer([2.0]).backward()
        >>> layer.zero_grad()
        >>> print(layer.weight.grad)
        None
        """
        for parameter in self.parameters():
            parameter.grad = None

    def __repr__(self) -> str:
        lines = [f"  {dotted(path)}: {_describe(part)}" for path, part in Walk(self).layers[1:]]
        return "\n".join([_describe(self), *lines])

    def _title(self) -> str:
        """What a layer is called in print and in drawings."""
        return type(self).__name__


class Walk:
    """The parameters of a module, its constants, and the steps that put them back together."""

    def __init__(self, module: Module) -> None:
        self.parameters: list[Any] = []
        self.constants: list[Any] = []
        self.steps: list[Step] = []
        self.paths: list[Path] = []  # to the first use of each parameter
        self.constant_paths: list[Path] = []
        self.layers: list[tuple[Path, Any]] = []  # modules, and other things that can be called
        self.ties: list[tuple[Path, Path]] = []  # a later use of a part, and its first
        self.module_paths: list[Path] = []
        self.numbers: dict[Any, int] = {}
        self.modules: dict[int, int] = {}
        self.module(module, ())

    def named_constants(self) -> list[tuple[str, Any]]:
        return list(zip(map(dotted, self.constant_paths), self.constants))

    def module(self, module: Module, path: Path) -> None:
        self.modules[id(module)] = len(self.modules)
        self.module_paths.append(path)
        self.layers.append((path, module))
        attributes = module.__dict__.copy()
        self.container(module, attributes, attributes.pop(MARKS, None), path)

    def container(self, whole: Any, parts: dict[Any, Any], marks: Any, path: Path) -> None:
        steps, numbers = self.steps, self.numbers
        steps.append((type(whole), tuple(parts)))
        for key, thing in parts.items():
            mark = marks and marks.get(key)
            if (is_value := isinstance(thing, ag.Value)) or type(mark) is object:
                # Equal leaves that are no Values, such as zeros, may well be one object.
                identity = id(thing) if is_value else (id(thing), mark)
                if identity not in numbers:
                    numbers[identity] = len(numbers)
                    self.parameters.append(thing)
                    self.paths.append((*path, key))
                else:
                    self.ties.append(((*path, key), self.paths[numbers[identity]]))
                steps.append(("parameter", numbers[identity]))
            elif isinstance(thing, Module):
                if id(thing) in self.modules:
                    steps.append(("module", self.modules[id(thing)]))
                    self.ties.append(((*path, key), self.module_paths[self.modules[id(thing)]]))
                else:
                    self.module(thing, (*path, key))
            elif thing is not None and (inside := _take_apart(thing, mark)) is not None:
                self.container(thing, inside, mark, (*path, key))
            else:
                steps.append(("constant", len(self.constants)))
                self.constants.append(thing)
                self.constant_paths.append((*path, key))
                if callable(thing):
                    self.layers.append(((*path, key), thing))


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def contents(model: Any) -> dict[str, Any]:
    """The parameters and the constants of a module, by name."""
    if not isinstance(model, Module):
        return {}
    walk = Walk(model)
    named = [*zip(map(dotted, walk.paths), walk.parameters), *walk.named_constants()]
    return {name: x for name, x in named if type(x) is not Body}  # each walk makes a new Body


def with_constants(module: Module, new: dict[str, Any]) -> Any:
    """A copy of a module, with other constants under some of the names that `contents` gives."""
    walk = Walk(module)
    constants = [Constant(None, new.get(name, old)) for name, old in walk.named_constants()]
    return _unflatten((tuple(walk.steps), tuple(constants)), walk.parameters)


def _describe(layer: Any) -> str:
    if not isinstance(layer, Module):
        return getattr(layer, "__name__", type(layer).__name__)
    count = sum(map(np.size, Walk(layer).parameters))
    return layer._title() + (f", {count:,} parameter{'s' * (count != 1)}" if count else "")


class _Builder:
    """Follows the steps of a walk, to build the module again around other leaves."""

    def __init__(self, layout: Layout, leaves: Iterable[Any]) -> None:
        self.steps, self.constants = iter(layout[0]), layout[1]
        self.parameters = [(x, None if isinstance(x, ag.Value) else object()) for x in leaves]
        self.modules: list[Module] = []

    def build(self) -> tuple[Any, Any]:
        """The next thing, and the marks that its module needs to find the parameters in it."""
        kind, detail = next(self.steps)
        if kind == "parameter":
            return self.parameters[detail]
        if kind == "constant":
            return self.constants[detail].content, None
        if kind == "module":
            return self.modules[detail], None
        if issubclass(kind, Module):
            return self.module(kind, detail), None
        parts, marks = self.parts(detail)
        return _put_together(kind, parts), marks

    def module(self, kind: type[Module], names: tuple[str, ...]) -> Module:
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


def _take_apart(thing: Any, marks: Any) -> dict[Any, Any] | None:
    """The contents of a container, or None for a constant."""
    kind = type(thing)
    if kind is list or kind is tuple or (isinstance(thing, tuple) and hasattr(kind, "_make")):
        return dict(enumerate(thing))
    if kind is dict or kind is OrderedDict:
        return thing
    # A method or a lambda that is kept in an attribute must come to use the new parameters.
    if kind is MethodType and isinstance(thing.__self__, Module):
        return {"function": thing.__func__, "module": thing.__self__}
    if kind is FunctionType and (marks or reaches(thing, (ag.Value, Module))):
        return {
            "source": Body(thing),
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
        source, cells = parts["source"], tuple(map(CellType, parts["captured"]))
        function = FunctionType(source.code, source.globals, None, parts["defaults"], cells)
        function.__kwdefaults__ = parts["keywords"]
        return function
    if issubclass(kind, dict):
        return kind(parts)
    return getattr(kind, "_make", kind)(parts.values())


def _flatten(module: Module) -> tuple[list[Any], Layout]:
    walk = Walk(module)
    for constant in walk.constants:
        if reaches(constant, (ag.Value, Module)):
            raise TypeError(
                f"{type(module).__name__} keeps a Value or a Module inside a "
                f"{type(constant).__name__}, where no gradient would reach it. Keep it in an "
                "attribute, a list, a tuple, a dict or another Module."
            )
    return walk.parameters, (tuple(walk.steps), tuple(map(freeze, walk.constants)))


def _unflatten(layout: Layout, leaves: Iterable[Any]) -> Module:
    return _Builder(layout, leaves).build()[0]


ag.register_tree(Module, _flatten, _unflatten)
