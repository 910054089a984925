"""Rules for one step downhill.

An optimizer holds only its settings. What it remembers between steps is a *state*, a tree of
arrays that is passed in and out, so that a whole step can be compiled and a run can be saved.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, Tree, as_array, as_setting, in_dtype, is_complex, squared_modulus
from nn._tree import roles, without_history
from nn.module import Module
from nn.optimizers.stepper import Stepper, refuse_views
from nn.roles import Role

Rate = float | Callable[[int], float]


class Optimizer:
    """A stepwise rule. `rate` is a number, or a schedule: a function of the steps taken so far.

    A gradient whose norm, over all the weights, is above `max_norm` is scaled down to that.
    A subclass gives `move`, or `move_from` if it needs the weights, and `memory` if it remembers
    anything. Whatever it gives, frozen parameters and buffers stay as they are.

    >>> class Sign(nn.Optimizer):
    ...     def move(self, gradient, memory):
    ...         return ag.tree_map(np.sign, gradient), memory
    >>> optimizer, w = Sign(0.5), np.array([1.0, 2.0])
    >>> optimizer.update(w, np.array([3.0, -4.0]), optimizer.start(w))[0]
    array([0.5, 2.5])
    """

    max_norm: float | None = None

    def __init__(self, rate: Rate, *, max_norm: float | None = None) -> None:
        if isinstance(rate, list | tuple | Module):
            raise TypeError(
                "An optimizer takes its rate first, and no parameters: pass it to nn.fit, or "
                "call optimizer.stepper(model)."
            )
        self.max_norm = None if max_norm is None else as_setting("max_norm", max_norm)
        self.rate = rate if callable(rate) else as_setting("rate", rate)

    def memory(self, weights: Tree) -> Tree:
        """What the rule remembers, before the first step."""
        return ()

    def move(self, gradient: Tree, memory: Tree) -> tuple[Any, Any]:
        """What a step at rate 1 takes off the weights, and the next memory."""
        raise NotImplementedError(f"{type(self).__name__} must define move or move_from.")

    def move_from(self, weights: Tree, gradient: Tree, memory: Tree) -> tuple[Any, Any]:
        """`move`, for a rule that looks at the weights.

        >>> class Relative(nn.Optimizer):
        ...     def move_from(self, weights, gradient, memory):
        ...         return ag.tree_map(lambda w, g: abs(w) * g, weights, gradient), memory
        >>> optimizer, w = Relative(0.5), np.array([1.0, 4.0])
        >>> optimizer.update(w, np.ones(2), optimizer.start(w))[0]
        array([0.5, 2. ])
        """
        return self.move(gradient, memory)

    def rate_at(self, steps: Any) -> Tree:
        if not callable(self.rate):
            return self.rate
        if isinstance(steps, ag.Value):  # the step is being traced
            return _on_each_step(self.rate)(steps)
        return _scheduled(self.rate, steps)

    def start(self, weights: Tree) -> Tree:
        """The state before the first step, for a model or any other tree of weights."""
        if isinstance(weights, Module):
            refuse_views(weights)
        return np.int64(0), self.memory(weights)

    def update(
        self, weights: Tree, gradient: Tree, state: Tree, rate: Any = None
    ) -> tuple[Any, Any]:
        """The next weights and state. Under `ag.no_grad()` they are plain arrays.

        Leaves give new leaves, so a loop keeps no graph and its model works with `backward`. Other
        Values stay differentiable. A `rate` takes the place of the optimizer's own for this step.
        """
        steps, memory = state
        if rate is None:
            rate = self.rate_at(steps)
        old = ag.leaves(weights)
        is_trained = [role is Role.TRAINABLE for role in roles(weights, bare=Role.TRAINABLE)]
        if self.max_norm is not None:
            gradient = _clipped(gradient, self.max_norm, is_trained)
        move, memory = self.move_from(weights, gradient, memory)
        trained = iter(is_trained)
        renews = any(isinstance(w, ag.Value) and w.is_leaf for w in old)
        if isinstance(rate, ag.Value) and rate.is_leaf:  # `backward` is to reach the rate
            renews = False

        def moved(w: Array, move: Array) -> Tree:
            if not next(trained):
                return ag.stop_gradient(w) if isinstance(w, ag.Value) else np.array(w)[()]
            new = _cast(w - _cast(rate, move) * move, w)
            new = new[()] if type(new) is np.ndarray else new  # a scalar, as `jit` gives it
            return ag.as_leaf(new, getattr(w, "name", None)) if renews else new

        new = ag.tree_map(moved, weights, move)
        return new, (steps + 1, without_history(memory) if renews else memory)

    def stepper(self, model: Tree) -> Stepper:
        """A function that updates `model` in place from its `.grad`s, and clears them.

        >>> w = ag.Value([1.0, 2.0])
        >>> step = nn.SGD(0.25).stepper(w)
        >>> (w @ w).backward()
        >>> step()
        >>> w.data, w.grad
        (array([0.5, 1. ]), None)
        """
        # A subclass may draw noise or keep a log, so only our own rules are ever compiled.
        return Stepper(self, model, is_pure=type(self) in (SGD, Adam, AdamW))


class SGD(Optimizer):
    """Gradient descent: w ← w - rate · v, where v ← momentum · v + gradient.

    >>> optimizer, w = nn.SGD(0.25), np.array([1.0, 2.0])
    >>> state = optimizer.start(w)
    >>> w, state = optimizer.update(w, ag.grad(lambda w: w @ w)(w), state)
    >>> w
    array([0.5, 1. ])
    """

    def __init__(
        self, rate: Rate = 0.01, momentum: float = 0.0, *, max_norm: float | None = None
    ) -> None:
        super().__init__(rate, max_norm=max_norm)
        self.momentum = as_setting("momentum", momentum, below=1)

    def memory(self, weights: Tree) -> Tree:
        return _zeros(weights) if self.momentum else ()

    def move(self, gradient: Tree, memory: Tree) -> tuple[Any, Any]:
        if not self.momentum:
            return gradient, memory
        v = ag.tree_map(lambda v, g: _flushed(self.momentum * v + g), memory, gradient)
        return v, v


class Adam(Optimizer):
    """w ← w - rate · m / (√v + epsilon), for running means m of the gradient and v of its square.

    `betas` are the shares of m and of v that each step keeps. For a complex g the square is |g|².

    >>> optimizer, w = nn.Adam(0.25), np.array([1.0, -2.0])
    >>> state = optimizer.start(w)
    >>> w, state = optimizer.update(w, ag.grad(lambda w: w @ w)(w), state)
    >>> w
    array([ 0.75, -1.75])
    """

    def __init__(
        self,
        rate: Rate = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        *,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(rate, max_norm=max_norm)
        first, second = betas
        self.betas = as_setting("betas", first, below=1), as_setting("betas", second, below=1)
        self.epsilon = as_setting("epsilon", epsilon)

    def memory(self, weights: Tree) -> Tree:
        squares = ag.tree_map(lambda zeros: zeros.real.copy(), _zeros(weights))
        return _zeros(weights), squares, np.float64(0), np.float64(0)

    def move(self, gradient: Tree, memory: Tree) -> tuple[Any, Any]:
        (b1, b2), (m, v, m_mass, v_mass) = self.betas, memory
        gradient = ag.tree_map(lambda g, m: _squarable(_cast(g, m)), gradient, m)
        m = ag.tree_map(lambda m, g: _flushed(b1 * m + (1 - b1) * g), m, gradient)

        def mean_square(v: Array, g: Array) -> Array:
            new = (1 - b2) * squared_modulus(g) if is_complex(g) else (1 - b2) * g * g
            return np.maximum(b2 * v + new, _smallest_safe(v))

        v = ag.tree_map(mean_square, v, gradient)
        # Bias correction: the masses are 1 - βᵗ, kept as running means of ones.
        m_mass, v_mass = b1 * m_mass + (1 - b1), b2 * v_mass + (1 - b2)
        size, epsilon = np.sqrt(v_mass) / m_mass, self.epsilon * np.sqrt(v_mass)
        move = ag.tree_map(lambda m, v: _cast(size, v) * m / (np.sqrt(v) + _cast(epsilon, v)), m, v)
        return move, (m, v, m_mass, v_mass)


class AdamW(Adam):
    """`Adam`, whose every step also takes rate · decay · w off each parameter, biases too.

    >>> optimizer, w = nn.AdamW(0.25, decay=0.5), np.array([1.0, -2.0])
    >>> optimizer.update(w, np.zeros(2), optimizer.start(w))[0]
    array([ 0.875, -1.75 ])
    """

    def __init__(
        self,
        rate: Rate = 1e-3,
        decay: float = 0.01,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        *,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(rate, betas, epsilon, max_norm=max_norm)
        self.decay = as_setting("decay", decay)

    def move_from(self, weights: Tree, gradient: Tree, memory: Tree) -> tuple[Any, Any]:
        move, memory = self.move(gradient, memory)
        return ag.tree_map(lambda m, w: m + self.decay * _cast(w, m), move, weights), memory


def _scheduled(schedule: Callable[[int], float], steps: Any) -> float:
    return as_setting("The schedule's rate", schedule(int(steps)))


def _on_each_step(schedule: Callable[[int], float]) -> Callable[..., Any]:
    """The schedule as a primitive, which a compiled program calls with each step's own number."""
    is_first = True
    traced: dict[int, float] = {}

    def rate(steps: Any) -> float:
        nonlocal is_first
        # The trace and the program's first run are the same step, and ask the schedule once.
        found = traced.pop(int(steps)) if int(steps) in traced else _scheduled(schedule, steps)
        if is_first:
            traced[int(steps)], is_first = found, False
        return found

    return ag.primitive(rate, lambda g, out, steps: 0 * g, name="schedule")


def _clipped(gradient: Tree, max_norm: float, is_trained: list[bool]) -> Tree:
    """Clip by the global norm, computed relative to the largest entry so as not to overflow."""
    trained = map(as_array, compress(ag.leaves(gradient), is_trained))
    parts = [(abs(g) if is_complex(g) else g).astype(np.float64) for g in trained]
    largest = functools.reduce(
        np.maximum, [np.max(np.abs(g), initial=1e-300) for g in parts], 1e-300
    )
    norm = np.sqrt(sum(np.sum(np.square(g / largest)) for g in parts))
    factor = np.minimum(max_norm / np.maximum(norm, 1), largest) / largest
    return ag.tree_map(lambda g: _cast(as_array(g) * factor, g), gradient)


def _zeros(weights: Tree) -> Tree:
    """Zeros for a running mean, in at least float32, since float16 has too little range."""
    arrays = ag.tree_map(as_array, weights)
    return ag.tree_map(lambda w: np.zeros(w.shape, np.result_type(_floats(w), "f4"))[()], arrays)


def _floats(x: Array) -> np.dtype:
    return np.result_type(as_array(x).dtype, 0.0)


def _cast(x: Array, like: Tree) -> Tree:
    return in_dtype(as_array(x), _floats(like))


def _smallest_safe(x: Array) -> float:
    """A size that is still a normal number after it has been multiplied by any likely rate."""
    info = np.finfo(x.dtype)
    return float(info.tiny / info.eps)


def _flushed(mean: Array) -> Tree:
    """Without gradients a running mean decays into subnormal numbers, which are very slow."""
    return mean * (abs(mean) >= _smallest_safe(mean))


def _squarable(g: Array) -> Tree:
    """Cap a finite gradient, whose square would overflow and freeze its weight for good."""
    if is_complex(g):
        return _squarable(g.real) + 1j * _squarable(g.imag)
    limit = float(np.finfo(g.dtype).max) ** 0.5 / 2
    return np.where(np.isinf(g), g, np.clip(g, -limit, limit))[()]
