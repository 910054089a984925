"""The types of what users pass in, and the checks that convert it."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import numpy.typing as npt

import autograd as ag

Array = ag.Value | np.ndarray
ArrayLike = ag.Value | npt.ArrayLike
Tree = Any  # a Module, or lists, tuples and dicts, nested to any depth
Weights = tuple[np.ndarray, ...]  # one for each parameter, never changed in place
Pair = tuple[int, int]
Seed = int | np.random.Generator
Model = Callable[..., Tree]  # inputs → outputs
Scalar = Array | float
Loss = Callable[..., Scalar]  # (outputs, targets) → a scalar
Penalty = Callable[..., Scalar]  # (model, inputs) → a scalar


def as_array(x: ArrayLike) -> Array:
    """A Value or an array of numbers. What is one already is not copied."""
    if isinstance(x, ag.Value) or (type(x) is np.ndarray and x.dtype.kind in "fiubc"):
        return x
    return as_array(np.asarray(x)) if isinstance(x, np.memmap) else ag.array(x)


def as_count(name: str, count: object, least: int = 1) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral):
        raise TypeError(f"{name} must be an integer, not {count!r}.")
    if int(count) < least:
        raise ValueError(f"{name} must be at least {least}, not {count}.")
    return int(count)


def as_setting(name: str, number: Any, below: float = math.inf) -> float:
    """A Python float, which unlike NumPy's leaves float32 as it is."""
    if not hasattr(number, "__float__") or np.ndim(number) or np.iscomplexobj(number):
        raise TypeError(f"{name} must be a number, not a {type(number).__name__}.")
    if not 0 <= float(number) < below:
        raise ValueError(f"{name} must lie in [0, {below}), not at {number}.")
    return float(number)


def as_weight_dtype(dtype: npt.DTypeLike) -> np.dtype:
    if np.dtype(dtype).kind != "f":
        raise TypeError(f"Weights need a floating-point dtype, not {np.dtype(dtype)}.")
    return np.dtype(dtype)


def as_parameters(model: Tree) -> list[ag.Value]:
    parameters = ag.leaves(model)
    if not parameters or not all(isinstance(leaf, ag.Value) for leaf in parameters):
        raise TypeError(
            "Training in place needs an nn.Module whose parameters are ag.Values. "
            "If they are plain arrays, pass ag.tree_map(ag.Value, model)."
        )
    for at, parameter in enumerate(parameters):
        if parameter.ndim and not parameter.data.flags.writeable:
            name = model._leaf_names()[at] if hasattr(model, "_leaf_names") else at
            raise view_as_parameter(name)
    return parameters


def view_as_parameter(name: object) -> ValueError:
    return ValueError(
        f"Parameter {name} is a view of another Value, so it cannot be trained. To tie weights, "
        "keep the one Value in both places, and take the view in __call__."
    )


def is_complex(x: Array) -> bool:
    return x.dtype.kind == "c"


def refuse_complex(who: str, *arrays: Array) -> None:
    if any(map(is_complex, arrays)):
        raise TypeError(
            f"{who} takes real numbers, not complex ones. Pass np.abs of them, or their real and "
            "imaginary parts as arrays of their own."
        )


def as_inexact(x: ArrayLike) -> Array:
    """Real or complex floating-point numbers."""
    x = as_array(x)
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def as_floats(x: ArrayLike) -> Array:
    x = as_inexact(x)
    refuse_complex("This function of nn", x)
    return x


def squared_modulus(x: Array) -> Array:
    return np.square(x.real) + np.square(x.imag) if is_complex(x) else np.square(x)


def in_dtype(x: Array, dtype: np.dtype) -> Array:
    if is_complex(x) and np.dtype(dtype).kind != "c":
        raise TypeError(f"Got complex numbers where real ones of {np.dtype(dtype)} belong.")
    return x if x.dtype == dtype else x.astype(dtype)


def as_batch(X: ArrayLike) -> Array:
    X = as_floats(X)
    if X.ndim < 2 or not len(X):
        raise ValueError(
            f"The inputs need a row for each example, not the shape {X.shape}. "
            "Use X[None] for one example, or X[:, None] for one feature."
        )
    return X


def as_pair(name: str, sizes: Any, least: int = 1) -> Pair:
    pair = tuple(sizes) if np.ndim(sizes) else (sizes, sizes)
    if len(pair) != 2:
        raise ValueError(f"{name} must be one integer or two, not {sizes!r}.")
    return as_count(name, pair[0], least), as_count(name, pair[1], least)


def assign_weights(parameters: list[ag.Value], weights: Weights) -> None:
    for parameter, weight in zip(parameters, weights):
        parameter.data = weight.copy()


def weights_of(model: Tree) -> Weights:
    return tuple([np.asarray(x.data if isinstance(x, ag.Value) else x) for x in ag.leaves(model)])
