"""Turning the repeats in a recorded graph back into loops.

`table` gives the steps as numbers, and `finding` looks there for iterations that are wired alike.
`body` makes a loop of those, and `writer` holds the new graph. Each round rolls the innermost
loops, which the next sees as ordinary steps.
"""

from autograd.compiler.roll.rounds import rolled

__all__ = ["rolled"]
