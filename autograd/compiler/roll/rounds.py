"""Rolling a graph from its innermost loops outwards."""

import contextlib

from autograd.compiler.roll.body import Body
from autograd.compiler.roll.finding import innermost, shared_operands, stretches
from autograd.compiler.roll.table import Table
from autograd.compiler.roll.writer import CannotRoll, Writer
from autograd.tracing.graph import Graph
from autograd.tracing.repeats import Repeat, runs_in

SHORT = 300  # a graph of so many steps compiles at once as it is
ROUNDS = 6


def rolled(graph: Graph, short: int = SHORT) -> Graph:
    """A graph that gives the same, with a loop for each repeat of `short / 4` steps or more."""
    if len(graph.steps) <= short:
        return graph
    table = None
    for _ in range(ROUNDS):
        if table is None:
            table = Table(graph)
            runs = runs_in(table.tokens)
        chosen, runs = innermost(runs, len(graph.steps), short // 4)
        if not chosen:
            break
        if (shorter := _round(table, chosen, short // 4)) is not None:
            graph, table = shorter, None
    return graph


def _round(table: Table, runs: list[tuple[int, int, int]], least: int) -> Graph | None:
    """The graph with loops for these runs, or None if none of them rolls."""
    repeats: list[Repeat] = [found for run in runs for found in stretches(table, *run, least)]
    writer = Writer(table)
    for repeat, shared in zip(repeats, shared_operands(table, repeats)):
        writer.copy_until(repeat.start)
        with contextlib.suppress(CannotRoll), writer.replacing(repeat):
            Body(table, writer, repeat, shared).write()
    return writer.finish() if writer.has_rolled else None
