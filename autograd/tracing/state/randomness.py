"""Catching a random draw, which a recording would otherwise repeat for ever as a constant."""

import gc
import pickle
import random

import numpy as np

from autograd.errors import untraceable

GENERATORS = (
    *(random.Random, np.random.SeedSequence),
    *(np.random.Generator, np.random.RandomState, np.random.BitGenerator),
)
_NUMPYS_OWN = np.random.random.__self__  # type: ignore[attr-defined]


def _state(generator: object) -> object:
    if isinstance(generator, random.Random):
        return None if isinstance(generator, random.SystemRandom) else generator.getstate()
    return pickle.dumps(generator)


class Draws:
    """Whether a function has moved a generator on, or seeded a new one from the system."""

    def __init__(self) -> None:
        self.seen = False
        self._states = [(_NUMPYS_OWN, _state(_NUMPYS_OWN))]
        self._seeded: list[np.random.MT19937] = []

    def watch(self, generator: object) -> None:
        self._states.append((generator, _state(generator)))

    def compare(self, counts: bool = True) -> None:
        """Look for draws since the last look."""
        now = [(generator, _state(generator)) for generator, _ in self._states]
        self.seen |= counts and now != self._states
        self._states = now

    def note_entropy(self) -> None:
        # RandomState(0) first seeds its new, blank bit generator from the system, and then drops
        # that seed for the given one.
        for generation in 0, None:
            for thing in gc.get_objects(generation):
                if type(thing) is np.random.MT19937 and not np.any(thing.state["state"]["key"]):
                    self._seeded.append(thing)
                    return
        self.seen = True

    def refuse(self) -> None:
        self.compare()
        if self.seen or any(bits.seed_seq is not None for bits in self._seeded):
            raise untraceable(
                "The function draws random numbers",
                "Draw the noise outside and pass it as an argument (jit takes a Generator too)",
            )
