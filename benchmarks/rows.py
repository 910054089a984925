"""What a row of the benchmark is."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    transform: str  # every library has a table of these
    function: str | Callable  # a method of Mathematics, or a function that takes one first
    draw: Callable  # from a random generator to the arguments
    example: str | None = None  # the program in examples/ that is our form of the function
    tolerance: float | None = None  # for approximate results, which differ by more than rounding

    @property
    def is_classifier(self):
        """Whether the last argument is the one-hot targets of a cross-entropy."""
        name = getattr(self.function, "loss", self.function)
        return name in ("loss", "flat_loss", "cross_entropy")

    def bind(self, mathematics):
        if callable(self.function):
            return partial(self.function, mathematics)
        return getattr(mathematics, self.function)

    def arguments(self, convert):
        """The same numbers in every process, in the array type that `convert` makes."""
        arguments = self.draw(np.random.default_rng(0))
        return [list(map(convert, x)) if type(x) is list else convert(x) for x in arguments]
