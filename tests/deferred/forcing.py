"""Deferring every call from the first step on, and serving every step by a program."""

import contextlib
import functools
import itertools
import math

from autograd.compiler.replay import contiguous, replaying
from autograd.deferred.recorder import THREAD, Recorder


class Forced(Recorder):
    def __init__(self, replays):
        super().__init__()
        self.replays, self.limit, self.steps_served = replays, math.inf, 0
        self.set_patience(1)

    def pays(self, use, calls):
        return True

    def end_pass(self, was_worth_it):
        self.patience = 2
        super().end_pass(was_worth_it)

    def served(self, calls):
        self.steps_served += 1
        super().served(calls)

    def compile(self, graph):
        """Most graphs of a test come once, so the first calls go without LLVM."""
        calls, native = itertools.count(), functools.cache(lambda: Recorder.compile(self, graph))

        def program(*inputs):
            if next(calls) < self.replays:
                return replaying(graph)(*map(contiguous, inputs, graph.inputs))
            return native()(*inputs)

        return program


@contextlib.contextmanager
def using(account):
    before, THREAD.recorder = THREAD.recorder, account
    try:
        yield account
    finally:
        account.set_patience(0)
        THREAD.recorder = before


def deferring(replays=math.inf):
    return using(Forced(replays))
