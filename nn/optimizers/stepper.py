"""Stepping a model in place, from the gradients that `backward` left in it."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

import autograd as ag
from nn._arguments import Tree, as_parameters, view_as_parameter
from nn._tree import Walk, dotted, roles
from nn.module import Module
from nn.roles import Role, cut_history, is_new_leaf


class Rule(Protocol):
    @property
    def start(self) -> Callable[..., Any]: ...

    @property
    def update(self) -> Callable[..., Any]: ...

    @property
    def rate_at(self) -> Callable[..., Any]: ...


def _update(kind: type[Rule], settings: dict[str, Any], *args: Tree) -> Tree:
    optimizer = object.__new__(kind)
    vars(optimizer).update(settings)
    return optimizer.update(*args)


class Stepper:
    """An optimizer together with its state and the leaves that it updates."""

    def __init__(self, optimizer: Rule, model: Tree, is_pure: bool) -> None:
        self.optimizer, self.model = optimizer, model
        self.parameters, self.roles = as_parameters(model), roles(model)
        self.paths = Walk(model).paths if isinstance(model, Module) else []
        # As under `ag.grad`, no gradient flows on from a parameter to what it was computed from.
        for parameter in self._in_role(Role.TRAINABLE) if self.paths else ():
            if not is_new_leaf(parameter):
                cut_history(parameter, Role.TRAINABLE)
        self.state = optimizer.start(tuple(self.parameters))
        self.compiled = ag.patient_jit(_update) if is_pure else None

    def __call__(self) -> None:
        if self.paths and any(p.grad is None for p in self.parameters):
            self._follow_model()
        if all(p.grad is None for p in self._in_role(Role.TRAINABLE)):
            raise ValueError("No parameter has a gradient: call backward() before each step.")
        for buffer in self._in_role(Role.BUFFER):
            if not buffer.is_constant:
                cut_history(buffer, Role.BUFFER)
        weights = tuple(p.data for p in self.parameters)
        gradient = tuple(
            np.zeros_like(w) if p.grad is None else p.grad for p, w in zip(self.parameters, weights)
        )
        optimizer, state = self.optimizer, self.state
        if self.compiled is None:
            weights, self.state = optimizer.update(weights, gradient, state)
        else:  # the settings are arguments, so that they may change
            settings = vars(optimizer) | {"rate": optimizer.rate_at(state[0])}
            weights, self.state = self.compiled(type(optimizer), settings, weights, gradient, state)
        for parameter, weight, role in zip(self.parameters, weights, self.roles):
            if role is Role.TRAINABLE:
                parameter.data, parameter.grad = weight, None

    def _in_role(self, role: Role) -> list[ag.Value]:
        return [p for p, its_role in zip(self.parameters, self.roles) if its_role is role]

    def _follow_model(self) -> None:
        """A parameter with no gradient may have been replaced, frozen or unfrozen."""
        walk = Walk(self.model)
        now = dict(zip(walk.paths, zip(walk.leaves, walk.roles())))
        for at, (path, old) in enumerate(zip(self.paths, self.parameters)):
            new, role = now.get(path, (old, self.roles[at]))
            if not isinstance(new, ag.Value) or new.shape != old.shape:
                raise ValueError(
                    f"Parameter {dotted(path)} is no longer a Value of shape {old.shape}. "
                    "Make a new stepper."
                )
            self.parameters[at], self.roles[at] = new, role


def refuse_views(model: Module) -> None:
    """A step would update a view and the parameter behind it separately, and so untie them."""
    walk = Walk(model)
    for path, leaf, mark in zip(walk.paths, walk.leaves, walk.marks):
        is_users = isinstance(leaf, ag.Value) and not (mark and mark.built_around == id(leaf))
        is_computed = is_users and not (leaf.is_constant or is_new_leaf(leaf))
        if is_computed and leaf.ndim and not leaf.data.flags.writeable:
            raise view_as_parameter(dotted(path))
