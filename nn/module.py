"""`Module`: a plain class that transforms see as a tree, of its parameters and buffers."""

from types import FunctionType
from typing import Any

import numpy as np

import autograd as ag
from nn._tree import (
    MARKS,
    ModuleBase,
    Walk,
    dotted,
    flatten,
    marks_in,
    unflatten,
    untrained,
    values_in,
)
from nn.roles import Buffer, Mark, Role, as_weights, in_role, is_new_leaf, is_numbers, role_of


class _Foreign:
    """An attribute that PyTorch's modules have. A model may still define its own."""

    def __init__(self, instead: str) -> None:
        self.instead = instead

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, module: object, owner: type) -> Any:
        if module is None:
            return self
        raise AttributeError(f"A Module has no .{self.name}. {self.instead}")


class Module(ModuleBase):
    """A model or a part of one. Subclass it, and keep the parameters in attributes.

    The parameters are the `Value`s in its attributes and in their lists, tuples, dicts and
    modules. One that is used twice counts once. Everything else, plain arrays too, is constant.
    A `Buffer` holds state. It and a parameter that `ag.stop_gradient` has frozen get a gradient of
    zero. A parameter or a buffer that is set to a plain array stays one.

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

    eval = _Foreign("It evaluates everywhere but in nn.fit's steps and `with nn.training(model):`.")
    train = _Foreign("Use nn.fit, or put your own loop inside `with nn.training(model):`.")
    training = _Foreign("Use nn.is_training().")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if any(vars(base).get("__slots__") for base in cls.__mro__):
            raise TypeError(f"{cls.__name__} has __slots__, where a Module finds no parameters.")
        ag.register_tree(cls, flatten, unflatten, untrained)
        if type(call := vars(cls).get("__call__")) is FunctionType:
            cls.__call__ = ag.scope.of_layer(call, _title_of)  # type: ignore[method-assign]

    def __setattr__(self, name: str, new: Any) -> None:
        old, marks = self.__dict__.get(name), self.__dict__.get(MARKS, {})
        mark = marks.get(name)
        if new is not old:
            new, mark = _succeeding(old, mark if type(mark) is Mark else None, new)
        super().__setattr__(name, new)
        _name_parameters(new, name)
        if mark is not marks.get(name):
            self.__dict__[MARKS] = marks | {name: mark}  # a shallow copy shares the old ones

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        remedy = "rename its forward to" if hasattr(self, "forward") else "define"
        raise TypeError(f"To call a {type(self).__name__}, {remedy} __call__.")

    def parameters(self) -> list[Any]:
        """Each parameter once, in the order in which the attributes were set. Buffers are none.

        >>> [parameter.shape for parameter in nn.Linear(3, 2).parameters()]
        [(3, 2), (2,)]
        """
        return [parameter for _, parameter in _parameters(self)]

    def named_parameters(self) -> list[tuple[str, Any]]:
        """The parameters, each with the attributes and keys that first lead to it.

        >>> [name for name, _ in nn.MLP([3, 2]).named_parameters()]
        ['layers.0.weight', 'layers.0.bias']
        """
        return [(dotted(path), parameter) for path, parameter in _parameters(self)]

    def zero_grad(self) -> None:
        """Clear the `.grad` of every parameter, to which `backward` would otherwise add.

        >>> layer = nn.Linear(1, 1)
        >>> layer([2.0]).backward()
        >>> layer.zero_grad()
        >>> print(layer.weight.grad)
        None
        """
        for value in values_in(self):
            value.grad = None

    def __repr__(self) -> str:
        lines = [f"  {dotted(path)}: {_describe(part)}" for path, part in Walk(self).layers[1:]]
        return "\n".join([_describe(self), *lines])

    def _title(self) -> str:
        """What a layer is called in print and in drawings."""
        return type(self).__name__

    def _leaf_names(self) -> list[str]:
        """What each of `ag.leaves(self)` is called in reports and drawings."""
        return list(map(dotted, Walk(self).paths))


def _title_of(module: Module) -> str:
    return type(module)._title(module)


def _name_parameters(thing: Any, name: str) -> None:
    """One that has no name takes that of its attribute."""
    if type(thing) in (list, tuple, dict):
        for key, part in thing.items() if type(thing) is dict else enumerate(thing):
            _name_parameters(part, f"{name}.{key}")
    elif type(thing) in (ag.Value, Buffer) and thing.name is None:
        thing.name = name if type(thing) is Buffer or thing.is_variable else None


def _parameters(module: Module) -> list[tuple[Any, Any]]:
    walk = Walk(module)
    return [
        (at, x) for at, x, role in zip(walk.paths, walk.leaves, walk.roles()) if role != Role.BUFFER
    ]


def _succeeding(old: Any, mark: Mark | None, new: Any) -> tuple[Any, Any]:
    """What an attribute holds when it is set to `new`, and its marks. Numbers inherit a role."""
    role = role_of(old, mark)
    if isinstance(new, ag.Value):
        if role is not Role.BUFFER or is_new_leaf(new):
            return new, None
        return ag.stop_gradient(new), Mark(role)
    if mark and mark.takes_anything:
        return new, mark
    if not (isinstance(old, ag.Value) and is_numbers(new)):
        return new, marks_in(new) or None
    return in_role(as_weights(new, old.dtype)[()], role, old.name), Mark(role, was_plain=True)


def _describe(layer: object) -> str:
    if not isinstance(layer, Module):
        return getattr(layer, "__name__", type(layer).__name__)
    count = sum(map(np.size, Module.parameters(layer)))
    return layer._title() + (f", {count:,} parameter{'s' * (count != 1)}" if count else "")


ag.register_tree(Module, flatten, unflatten, untrained)
