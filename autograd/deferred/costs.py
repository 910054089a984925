"""Rough costs in microseconds, from counts and sizes alone, so that a script repeats exactly."""

FIXED_COST = 25  # of a pass, whatever its graph
_MARGIN = 2  # a loop that ends just after compiling should not take twice as long
MANY_SCALARS, WIDE = 1000, 16  # calls in all, and at each depth, from which `levels` pays


def running_cost(nodes: int, elements: int) -> float:
    """Of a forward and a backward pass in which each operation runs at once."""
    return 4 * nodes + elements / 200 + 8 * min(nodes, elements / 8)


def compiling_cost(nodes: int, distinct: int) -> float:
    """Of the same passes. Operations that differ in kind or shape each need their own code."""
    return _MARGIN * (100_000 + 300 * nodes + 6_000 * distinct)


def levelling_cost(nodes: int) -> float:
    return 25 * nodes
