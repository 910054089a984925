"""`np.zeros` and its kin, whose arrays take Values inside a transform.

They are no entries of the table of replacements: compiled libraries take it on trust that
NumPy's own give real arrays.
"""

import functools
from typing import Any

import numpy as np

from autograd.engine.types import Function
from autograd.numpy.lists import taking_lists
from autograd.ops.dispatch import FUNCTIONS
from autograd.ops.shapes.creation import assignable, is_transforming
from autograd.ops.shapes.joining import holds_values
from autograd.util.arrays import is_inexact
from autograd.util.purity import has_effects


def _for_values(new: Any, is_empty: bool) -> Any:
    """A new array as the caller should get it."""
    if type(new) is not np.ndarray or not is_inexact(new):
        return new
    has_effects()  # a call that is put off would run after the transform has ended
    if not is_transforming() or not new.dtype.isnative:
        return new
    if is_empty:
        new.fill(0)  # leftover NaN would look like a result, and would differ between traces
    return assignable(new)


def _maker(original: Function, is_empty: bool = False) -> Function:
    # The first argument of the others is a shape, and NumPy's own takes any integer in that.
    is_like = original in (np.zeros_like, np.ones_like, np.full_like, np.empty_like)
    plain = taking_lists(original) if is_like else original

    @functools.wraps(original)
    def make(*args: Any, **kwargs: Any) -> Any:
        if original in (np.full, np.full_like) and holds_values([*args, *kwargs.values()]):
            return FUNCTIONS[original](*args, **{k: v for k, v in kwargs.items() if k != "like"})
        return _for_values(plain(*args, **kwargs), is_empty)

    make.__module__ = "autograd.numpy"  # pickles find it by this
    return make


zeros, zeros_like = _maker(np.zeros), _maker(np.zeros_like)
ones, ones_like = _maker(np.ones), _maker(np.ones_like)
full, full_like = _maker(np.full), _maker(np.full_like)
empty, empty_like = _maker(np.empty, is_empty=True), _maker(np.empty_like, is_empty=True)
eye, identity = _maker(np.eye), _maker(np.identity)


class _StandsForArrays(type):
    """Makes `ndarray` pass for NumPy's class. Classes derived from it behave as usual."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not ndarray:
            return super().__call__(*args, **kwargs)
        new = np.ndarray(*args, **kwargs)
        return _for_values(new, is_empty=True) if new.flags.owndata else new

    def __instancecheck__(cls, instance: object) -> bool:
        if cls is ndarray:
            return isinstance(instance, np.ndarray)
        return super().__instancecheck__(instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        if cls is ndarray:
            return issubclass(subclass, np.ndarray)
        return super().__subclasscheck__(subclass)

    def __eq__(cls, other: object) -> bool:
        return other is cls or (cls is ndarray and other is np.ndarray)

    def __hash__(cls) -> int:
        return type.__hash__(np.ndarray if cls is ndarray else cls)


class ndarray(np.ndarray, metaclass=_StandsForArrays):
    """NumPy's class for `isinstance` and for subclasses, and `empty` when it is called.

    >>> import autograd.numpy as anp
    >>> isinstance(np.ones(2), anp.ndarray), type(anp.ndarray(2))
    (True, <class 'numpy.ndarray'>)
    """
