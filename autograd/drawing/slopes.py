"""Finding the activation functions of a graph, by the slopes that their own rules give.

An activation is a run of elementwise steps on one array, which is not linear and nowhere much
steeper than at 0. That holds of `1 / (1 + np.exp(-a))`, and not of a square or of `np.exp` alone.
"""

from typing import Any, NamedTuple

import numpy as np

from autograd.core.node import Node
from autograd.drawing.boxes import Box
from autograd.engine.operation import operation_of
from autograd.engine.saving import Freed
from autograd.engine.traits import Family
from autograd.util.arrays import is_complex

SAMPLES = np.array([0.0, -30.0, 30.0])  # the middle of a function, and its two tails
STEEPEST = 4  # times the slope at 0; softplus and GELU reach 2


class Curve(NamedTuple):
    """A node as an elementwise function of `source`."""

    source: Node
    slope: Any  # at the numbers that it got
    samples: Any
    sample_slopes: Any
    selects: bool = False


def activations(boxes: list[Box]) -> dict[Box, np.ndarray]:
    """The boxes that end an activation, each with its slopes as multiples of that at 0."""
    curves: dict[Node, Curve] = {}
    found = {}
    with np.errstate(all="ignore"):
        for box in boxes:
            for node in sorted(box.nodes):
                if curve := _curve(node, curves):
                    curves[node] = curve
            if not (box.nodes and (curve := curves.get(box.nodes[0]))):
                continue
            sizes = np.abs(curve.sample_slopes)
            middle = np.max(sizes[0], initial=0)
            bends = curve.selects or np.any(curve.sample_slopes != curve.sample_slopes[0])
            if bends and 0 < middle < np.inf and np.all(sizes <= STEEPEST * middle):
                found[box] = np.broadcast_to(np.abs(curve.slope) / middle, box.nodes[0].out.shape)
                del curves[box.nodes[0]]  # what follows is another function
    return found


def _curve(node: Node, curves: dict[Node, Curve]) -> Curve | None:
    if node.op is None or not hasattr(node.out, "shape") or not node.out.size:
        return None
    op, shape = operation_of(node), node.out.shape
    if op.family is not Family.ELEMENTWISE or op.vjp is not None:
        return None
    if any(map(is_complex, (node.out, *node.args))):  # a slope along the real line says little
        return None
    samples = SAMPLES.reshape(-1, *[1] * len(shape))
    inputs = {}
    for at, (parent, arg) in enumerate(zip(node.parents, node.args)):
        if parent is not None and parent.tags and at < len(op.rules) and op.rules[at]:
            inputs[at] = curves.get(parent) or Curve(parent, 1.0, samples, np.ones_like(samples))
        elif type(arg) is Freed or (np.size(arg) > 1 and not op.discards):
            return None  # data, such as targets or the noise of dropout
    sources = {curve.source for curve in inputs.values()}
    if len(sources) != 1 or np.shape(next(iter(sources)).out) != shape:
        return None
    args = [inputs[at].samples if at in inputs else arg for at, arg in enumerate(node.args)]
    out = op.forward(*args, **node.kwargs)
    slope: Any = 0
    sample_slopes: Any = np.zeros(out.shape)
    for at, curve in inputs.items():  # the Jacobians are diagonal, so a rule works forwards too
        rule: Any = op.rules[at]
        slope = slope + rule(curve.slope * np.ones(shape), node.out, *node.args, **node.kwargs)
        g = curve.sample_slopes * np.ones(out.shape)
        sample_slopes = sample_slopes + rule(g, out, *args, **node.kwargs)
    selects = op.discards or any(curve.selects for curve in inputs.values())
    return Curve(sources.pop(), slope, out, sample_slopes, selects)
