"""Whether a short program shares its blocks among threads: it tries both, now and then.

That pays only if the cores are close to each other and the calls come often, which no count of
operations can tell. The blocks are the same either way, and so are the results.
"""

import time

import numpy as np

from autograd.compiler.runtime.tables import Plan
from autograd.compiler.runtime.threads import shared_runtime

# The calls in each phase. The first few of each way are not timed: they wake and warm the cores.
_ALONE, _SHARED, _CHOSEN = 1, 3, 4
_CALLS = (8, 32, 8, 32, 2000)
GAIN = 1.1  # in the speed of the caller's whole loop, for which another core is worth its power


class Trials:
    """Native code calls this whenever the plan's countdown has run out."""

    def __init__(self, plan: np.ndarray) -> None:
        self.plan, self.phase = plan, _CHOSEN
        self.start, self.seconds = 0.0, [0.0] * len(_CALLS)

    def __call__(self) -> None:
        now, seconds = time.perf_counter(), self.seconds
        seconds[self.phase], self.start = now - self.start, now
        self.phase = phase = (self.phase + 1) % len(_CALLS)
        is_quicker = seconds[_SHARED] * GAIN < seconds[_ALONE]
        shares = is_quicker if phase == _CHOSEN else phase > _ALONE
        if phase == _ALONE + 1:
            shared_runtime().start_workers()
        self.plan[Plan.COUNTDOWN], self.plan[Plan.SHARES] = _CALLS[phase], shares
