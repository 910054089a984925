"""Loops and branches that hold their body as a graph, so that nothing is unrolled.

loops       `scan`, `while_loop` and `cond`, which check what users give and call `repeat`
primitive   the one primitive behind them, and `repeat`, which traces a `body` and applies it
stepping    running a loop: by NumPy, or compiled once that pays
reverse     its rule, which is another loop; `sized` is for a length known only at run time
batched     `vmap` of it, under which each example stops on its own
"""

from autograd.control import batched, reverse  # noqa: F401 (each gives the primitive a rule)
