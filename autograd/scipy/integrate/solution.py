"""The solution of a system, whose derivatives are solutions of further systems.

Differentiating the solver's steps would be wrong wherever the state allows longer steps than its
derivative does, as at an equilibrium. Here each order has an error control of its own.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from autograd.engine.operation import builtin, stop
from autograd.engine.traits import MaskRule
from autograd.errors import NotDifferentiableError, unsupported
from autograd.scipy.integrate import runge_kutta, stepping
from autograd.scipy.integrate.jumps import refuse_jumps
from autograd.scipy.integrate.stepping import unit_of
from autograd.scipy.integrate.system import System, with_tangents
from autograd.tracing.trace import current_trace
from autograd.transforms.subroutine import pulled_back
from autograd.transforms.vmap import vmap
from autograd.util.arrays import is_complex
from autograd.util.refusals import ignoring_refusals
from autograd.util.trees import replaced

MOST_FORWARD = 16  # inputs; with more, one adjoint solve is cheaper than a sensitivity for each
Y0, T0, END, TIMES, PARAMETERS = range(5)  # the places of a solve's inputs


def _rule(g: Any, out: Any, *inputs: Any, masks: Any, wanted: Any, function: Any, rule: Any) -> Any:
    return rule(g[0], out[0], wanted, inputs), [None] * len(inputs)


# The results of `function`, of which the first is differentiated by `rule`.
_solved = builtin(
    lambda *inputs, function, rule: stepping.run(*inputs, function=function),
    vjp=_rule,
    name="ode_solution",
    mask_rule=MaskRule.DELEGATES,
    may_fail=False,
)
_solved.is_opaque = False  # its shapes are fixed, so a trace may leave it out if it is not used


def solve(system: System, *inputs: Any) -> tuple[Any, Any]:
    """What `stepping.integrate` gives for `(y0, t0, end, times, *parameters)`, differentiably."""
    rule, trace = partial(_pull_back, system), current_trace()
    # With nothing to compile, SciPy takes the same steps in less time than tracing the loops takes.
    if system.method not in runge_kutta.METHODS or trace is None or trace.unrolls:
        return _solved(*inputs, function=partial(stepping.integrate, system), rule=rule)
    with np.errstate(all="ignore"):
        ys, counts = runge_kutta.integrate(system, *inputs)

    def past_the_loops(g: Any, ys: Any, wanted: list[bool], given: Any) -> list[Any]:
        return [None, *rule(g, ys, wanted[1:], given[1:])]

    return _with_rule(past_the_loops, ys, *inputs), counts


def _with_rule(rule: Any, result: Any, *inputs: Any) -> Any:
    """`result`, whose cotangent `rule` shares out between it and the inputs."""
    return _solved(result, *inputs, function=lambda result, *_: (result.copy(),), rule=rule)[0]


def _pull_back(system: System, g: Any, ys: Any, wanted: list[bool], inputs: Any) -> list[Any]:
    y0, t0, end, times, *parameters = inputs
    g = g * np.where(np.isnan(ys), np.nan, 1.0)  # a failed solve has no derivative either
    places = [Y0] * (wanted[Y0] or wanted[T0])
    places += [at for at in range(PARAMETERS, len(inputs)) if wanted[at]]
    if any(is_complex(inputs[at]) for at in places):
        raise unsupported("A complex parameter of a differential equation")
    parts: list[Any] = [None] * len(inputs)
    if places:
        varied = [at - PARAMETERS for at in places if at != Y0]
        refuse_jumps(system, varied, y0, t0, end, *parameters)
        parts = replaced(parts, places, _cotangents(system, places, g, inputs))
    if wanted[T0]:  # a later start is a start from further back on the same curve
        parts[T0] = -np.sum(parts[Y0] * system(t0, y0, *parameters))
    if wanted[TIMES]:
        parts[TIMES] = np.sum(g * vmap(lambda t, y: system(t, y, *parameters))(times, ys), axis=1)
    return [part if is_wanted else None for part, is_wanted in zip(parts, wanted)]


def _cotangents(system: System, places: list[int], g: Any, inputs: Any) -> list[Any]:
    """Of the inputs at `places`, which are the initial state or parameters."""
    count = sum(np.size(inputs[at]) for at in places)
    if 0 < count <= MOST_FORWARD:
        # A custom primitive may have no forward mode.
        with contextlib.suppress(NotDifferentiableError), ignoring_refusals():
            slopes = _tangents(system, places, np.eye(count), inputs)
            return _split(np.sum(g[:, None] * slopes, axis=(0, 2)), places, inputs)
    varied = [Y0, *[at for at in places if at != Y0]]
    return _split(_adjoint(system, varied, g, inputs), varied, inputs)[-len(places) :]


def _adjoint(system: System, places: list[int], g: Any, inputs: Any) -> Any:
    """The cotangents of the initial state and of the parameters at `places[1:]`, end to end."""
    adjoint = partial(stepping.adjoint, system, [at - PARAMETERS for at in places[1:]])
    rule = partial(_pull_back_adjoint, system, places)
    return _solved(g, *inputs, function=adjoint, rule=rule)[0]


def _pull_back_adjoint(
    system: System, places: list[int], v: Any, _flat: Any, wanted: list[bool], given: Any
) -> Any:
    """The adjoint gives Jᵀg, and v · Jᵀg is g · Jv, where Jv is a solution again."""

    def rule(g: Any, _jv: Any, wanted: list[bool], given: Any) -> list[Any]:
        nothing = [None] * len(given[2:])
        if any(wanted[2:]):
            return [g, None, *nothing]
        # By v alone it is Jᵀg again, a first derivative, which a kink does not spoil.
        return [None, _adjoint(system, places, g, given[2:]), *nothing]

    def product(given: Sequence[Any]) -> list[Any]:
        g, *inputs = given
        jv = _tangents(system, places, v[None], inputs)[:, 0]
        return [np.sum(g * _with_rule(rule, jv, v, *inputs))]

    return pulled_back(product, wanted, [np.float64(1)], [None], given)[0]


def _tangents(system: System, places: list[int], directions: Any, inputs: Any) -> Any:
    """The derivatives along each row of `directions`, by time, direction and state."""
    y0, t0, end, times, *parameters = inputs
    units = np.concatenate([np.ravel(unit_of(stop(inputs[at]))) for at in places])
    # The tolerances must mean the same, however long a direction is.
    lengths = np.max(abs(stop(directions)) / units, axis=1, keepdims=True)
    lengths = np.where(lengths > 0, lengths, 1.0)
    parts = dict(zip(places, _split(directions / lengths, places, inputs)))
    start = np.concatenate([y0, parts.pop(Y0, np.zeros((len(directions), len(y0)))).ravel()])
    parameters += parts.values()
    extended = with_tangents(system, [at - PARAMETERS for at in parts], [t0, start, *parameters])
    ys, _ = solve(extended, start, t0, end, times, *parameters)
    return ys[:, len(y0) :].reshape(len(times), len(directions), len(y0)) * lengths


def _split(flat: Any, places: list[int], inputs: Any) -> list[Any]:
    """The last axis as pieces with the shapes of the inputs at `places`."""
    shapes = [np.shape(inputs[at]) for at in places]
    pieces = np.split(flat, np.cumsum(list(map(math.prod, shapes)))[:-1], axis=-1)
    return [piece.reshape(flat.shape[:-1] + shape) for piece, shape in zip(pieces, shapes)]
