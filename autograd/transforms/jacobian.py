"""Jacobians: the rows of an identity matrix go through one recorded sweep, a block at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from autograd.core.mode import MODE
from autograd.core.value import Value, constant
from autograd.errors import NotDifferentiableError
from autograd.tracing.graph import Graph, GuardFailed
from autograd.tracing.trace import record, traced_constant
from autograd.transforms.arguments import Argnums, Function, select
from autograd.transforms.batching import Batched, replay_batched, with_batch
from autograd.transforms.forward import transposed
from autograd.transforms.tape import Tape
from autograd.transforms.wrapper import transform, wraps
from autograd.util.arrays import is_complex

MOST_ENTRIES = 1 << 28  # in a dense result: 2 GiB of float64
BLOCK_ENTRIES = 1 << 21  # in the largest array of one block of seeds


@transform
def jacobian(function: Function, argnums: Argnums = 0, mode: str = "auto") -> Function:
    """The derivative of each element of the result with respect to each of the argument.

    Its shape is `result.shape + argument.shape`. With nested ones, each leaf of the result holds a
    tree like the argument. `mode` is "forward", "reverse" or "auto", which takes the cheaper.

    >>> ag.jacobian(lambda x: x**2)(np.array([1.0, 2.0]))
    array([[2., 0.],
           [0., 4.]])
    """
    if mode not in ("auto", "forward", "reverse"):
        raise ValueError(f"mode must be 'auto', 'forward' or 'reverse', not {mode!r}.")

    @wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        of_leaves, leaves, structure = select(function, argnums, args, kwargs)
        tape = Tape(of_leaves, leaves)
        rows, columns = (sum(x.size for x in side) for side in (tape.roots, tape.variables))
        check_size("Jacobian", rows, columns)
        refuse_complex_sides(tape)
        blocks = iter(tape.derive(_blocks_of, mode, columns < rows))
        trees = [structure.unflatten(islice(blocks, len(leaves))) for _ in tape.roots]
        return tape.structure.unflatten(trees)

    return differentiated


def _blocks_of(tape: Tape, mode: str, is_tall: bool) -> list[Any]:
    """One for each result and each input, row by row."""
    if any(map(is_complex, tape.roots)):
        mode = "forward"
    elif any(map(is_complex, tape.variables)):
        mode = "reverse"
    if mode == "forward" or (mode == "auto" and is_tall):
        try:
            return [block for row in _by_columns(tape) for block in row]
        except NotDifferentiableError:
            if mode == "forward":
                raise
    return [block for at in range(len(tape.roots)) for block in for_each_seed(tape, at)]


def refuse_complex_sides(tape: Tape) -> None:
    if all(any(map(is_complex, side)) for side in (tape.roots, tape.variables)):
        raise TypeError(
            "No one matrix holds the derivative of complex results by complex arguments, such as "
            "a Hessian by those. Use ag.jvp, ag.vjp or ag.hvp, or pass the parts as real arrays."
        )


def check_size(what: str, rows: int, columns: int) -> None:
    if rows * columns > MOST_ENTRIES:
        raise ValueError(
            f"A dense {what} of {rows:,} × {columns:,} is beyond the limit of {MOST_ENTRIES:,} "
            f"entries. Use ag.sparse_{what.lower()}, or products with it: "
            "ag.hvp or ag.hessian_operator, ag.jvp or ag.vjp."
        )


def _by_columns(tape: Tape) -> list[list[Any]]:
    pushforward = transposed(tape)
    blocks: list[list[Any]] = [[] for _ in tape.roots]
    for at, x in enumerate(tape.variables):
        for row, block in zip(blocks, for_each_seed(pushforward, at)):
            dtype = np.promote_types(x.dtype, np.complex64) if is_complex(block) else x.dtype
            seeds_last = [*range(x.ndim, block.ndim), *range(x.ndim)]
            row.append(block.transpose(seeds_last).astype(dtype, copy=False).copy("K"))
    return blocks


def for_each_seed(
    tape: Tape,
    at: int,
    keep: Callable[[Any, list[Any]], list[Any]] = lambda seed, rows: rows,
    colours: np.ndarray | None = None,
) -> list[Any]:
    """Pull back each element of output `at` alone, and stack what `keep` makes of the results.

    With `colours`, the elements of each colour are pulled back together.
    """
    output = tape.roots[at]
    shape = output.shape if colours is None else (int(colours.max()) + 1,)
    size = math.prod(shape)
    positions = np.arange(size).reshape(shape) if colours is None else colours

    def pull_one(position: Any) -> list[Any]:
        seed = position == positions
        seeds: list[Any] = [None] * len(tape.roots)
        seeds[at] = seed.astype(output.dtype)
        # The seed is its own mask: the other elements have no part in this row, even if infinite.
        return keep(seed, tape.pull(seeds, masks=seeds))

    recording, _ = record(pull_one, [np.intp(0)], all_live=False, needs_numbers=False)
    blocks = []
    # Colours are few, and joining their blocks would cost about as much as computing them.
    for chosen in _blocks(size, recording.graph, BLOCK_ENTRIES * (1 if colours is None else 2)):
        try:
            inputs = [Batched(traced_constant(chosen)), *recording.captured]
            rows = recording.result_leaves(replay_batched(recording.graph, inputs))
            blocks.append([with_batch(row, len(chosen)) for row in rows])
        except GuardFailed:  # a custom rule branches on its cotangent
            blocks.append([np.stack(rows) for rows in zip(*map(pull_one, chosen))])
    stacks = [np.concatenate(parts) for parts in zip(*blocks)]
    stacks = [stack.reshape(shape + stack.shape[1:])[()] for stack in stacks]
    stacks = [x._held() if isinstance(x, Value) else x for x in stacks]  # results are never views
    is_followed = tape.outer_tags & MODE.get().visible
    return [constant(x) if is_followed and not isinstance(x, Value) else x for x in stacks]


def _blocks(size: int, graph: Graph, entries: int) -> list[np.ndarray]:
    """The positions of the seeds, in blocks for which no step of `graph` grows too large."""
    specs = [step.spec for step in graph.steps if type(step.spec) is not list]
    largest = max([1, *[math.prod(spec.shape) for spec in specs]])
    most = max(1, entries // largest)
    return np.array_split(np.arange(size), max(1, math.ceil(size / most)))
