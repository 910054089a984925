"""`Module`: a plain class that transforms see as a tree, whose leaves are its parameters."""

from typing import Any

import numpy as np

import autograd as ag
from nn._tree import ModuleBase, Walk, dotted, flatten, unflatten


class Module(ModuleBase):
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
        ag.register_tree(cls, flatten, unflatten)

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


def _describe(layer: object) -> str:
    if not isinstance(layer, Module):
        return getattr(layer, "__name__", type(layer).__name__)
    count = sum(map(np.size, Walk(layer).parameters))
    return layer._title() + (f", {count:,} parameter{'s' * (count != 1)}" if count else "")


ag.register_tree(Module, flatten, unflatten)
