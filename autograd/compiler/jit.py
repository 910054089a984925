"""`jit`: when to trace, when to reuse a program, and when to give up and run eagerly."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.entry import MISS, make_entry
from autograd.compiler.signature import Call
from autograd.context import MODE, TRACED
from autograd.errors import escaped, untraceable
from autograd.node import tick
from autograd.primitive import admit
from autograd.support.trees import leaves
from autograd.tracing.graph import GuardFailed
from autograd.tracing.randomness import no_draws
from autograd.tracing.state import Reach
from autograd.tracing.trace import Recording, record
from autograd.transforms.subroutine import Subroutine
from autograd.transforms.wrapper import Transformed
from autograd.value import Value

SIGNATURES = 64  # kept for one function; the one that has gone unused longest is dropped
VARIANTS = 8  # kept for one signature, and the traces that it may spend in a row
HITS_PER_TRACE = 20  # calls served by a program that earn one more trace
STATIC_INTS = 4  # values that a Python integer argument takes before it is traced too
ENTRIES = 3  # quick ways in that a call tries before it works out its signature
_TYPE_TESTS = {"isinstance", "type", "isscalar"}  # they would tell a traced integer from a real one


def jit(function: Callable[..., Any]) -> Compiled:
    """Compile a function to machine code, once for each combination of shapes and dtypes.

    The result gives what `function` gives. Python branches and the state that the function can
    reach are checked on each call, and it is traced again when they change. Pass large arrays as
    arguments, since a captured one is compared on every call. Random draws are refused.

    >>> gradient = ag.jit(ag.grad(lambda w, x: np.sum(np.tanh(x @ w))))
    >>> gradient(np.zeros(2), np.array([[1.0, 2.0], [3.0, 4.0]]))
    array([4., 6.])
    >>> gradient
    <ag.jit of <lambda>: traced 1, reused 0, run eagerly 0>
    """
    if not callable(function):
        raise TypeError(f"Expected a function to compile, got {type(function).__name__}.")
    return Compiled(function)


class Variant:
    """A program for one signature, one path through the function, and one state of its world."""

    def __init__(
        self, call: Call, recording: Recording, unchanged: Callable[[], bool], arrays: list[Any]
    ) -> None:
        from autograd.compiler.program import Program  # loads LLVM

        self.recording = recording
        self.unchanged = unchanged
        self.arrays = arrays  # those that the function captures
        self.program = Program(recording.graph)
        self.subroutine = Subroutine(recording.graph, self.program, jit)
        self.particulars = call.particulars if recording.is_particular else None
        self.entries: dict[Any, Callable[..., Any]] = {}  # by which arguments are Values

    def entry(self, call: Call) -> Callable[..., Any] | None:
        """The quick way in for calls like this one, if there is one."""
        recording = self.recording
        if recording.written or recording.substituted or not call.is_contiguous:
            return None
        if recording.is_particular and call.scalar_leaves:
            return None
        if call.values not in self.entries:
            run = self.program.run
            self.entries[call.values] = make_entry(call, self.recording, self.unchanged, run)
        return self.entries[call.values]

    def __call__(self, call: Call) -> Any:
        recording, mode = self.recording, MODE.get()
        inputs = [*call.inputs, *recording.captured]
        if self.particulars not in (None, call.particulars) or not self.unchanged():
            raise GuardFailed
        if _writes_astray(call, recording, self.arrays):
            raise GuardFailed
        seen = [admit(x, mode) for x in inputs]
        if any(isinstance(x, Value) and x._tags for x in seen):
            return recording.finish(inputs, self.subroutine(inputs))
        plain = [x._data if isinstance(x, Value) else x for x in seen]
        return recording.finish(inputs, self.program(*plain))


def _writes_astray(call: Call, recording: Recording, arrays: list[Any]) -> bool:
    """Whether the function writes to a copy of an argument, or to an array with a second name."""
    inputs = [*call.inputs, *recording.captured, *arrays]
    return any(map(call.is_converted, recording.written)) or recording.writes_overlap(inputs)


def _overlaps(x: Any, arrays: list[Any]) -> bool:
    return type(x) is np.ndarray and any(np.may_share_memory(x, array) for array in arrays)


class Variants:
    """The programs for one signature, and how many more traces it can afford."""

    def __init__(self, hits: int) -> None:
        self.known: list[Variant] = []
        self.credit = float(VARIANTS)
        self.hits_seen = hits
        self.eager_calls = 0

    def may_trace(self, hits: int) -> bool:
        earned = (hits - self.hits_seen) / HITS_PER_TRACE + 1 / 1024
        self.credit, self.hits_seen = min(self.credit + earned, VARIANTS), hits
        if self.credit < 1:
            self.eager_calls += 1
            return False
        self.credit -= 1
        return True


class Compiled(Transformed):
    """The result of `jit`. Copies and pickles hold the function alone, and compile again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, (Compiled, (function,)))
        self._entries: tuple[Callable[..., Any], ...] = ()  # of the last programs used
        self._cache: OrderedDict[Any, Variants] = OrderedDict()
        self._lock = threading.Lock()
        self._hits = self._traces = self._eager_calls = 0
        self._trace_ints: bool | None = None  # None until some integer argument keeps changing

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if MODE.get().trace is not None:  # it becomes part of the function being traced
            return self.__wrapped__(*args, **kwargs)
        for entry in self._entries:
            try:
                result = entry(args, kwargs)
            except GuardFailed:
                continue
            if result is not MISS:
                self._hits += 1
                return result
        return self._look_up(args, kwargs)

    def __repr__(self) -> str:
        counts = f"traced {self._traces}, reused {self._hits}, run eagerly {self._eager_calls}"
        return f"<ag.jit of {getattr(self, '__qualname__', self.__wrapped__)}: {counts}>"

    def _look_up(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = Call(args, kwargs, bool(self._trace_ints))
        variants = self._variants(call)
        # While it runs eagerly, only now and then does it look whether the guards hold again.
        for variant in variants.known if variants.eager_calls % 16 == 0 else ():
            try:
                result = variant(call)
            except GuardFailed:
                continue
            self._hits += 1
            self._prefer(variant, variants, call)
            return result
        if not variants.may_trace(self._hits):
            self._entries = ()
            return self._run_eagerly(args, kwargs)
        try:
            result = self._trace(call, variants)
        except Exception:
            if not self._trace_ints:
                raise
            self._trace_ints = False  # the function needs real integers, if that is the fault
            return self._look_up(args, kwargs)
        return self._run_eagerly(args, kwargs) if result is MISS else result

    def _run_eagerly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._eager_calls += 1
        return self.__wrapped__(*args, **kwargs)

    def _variants(self, call: Call) -> Variants:
        with self._lock:
            cache = self._cache
            if call.signature not in cache:
                if self._trace_ints is None and len(cache) >= STATIC_INTS - 1:
                    pattern = call.without_ints(call.signature)
                    if sum(call.without_ints(key) == pattern for key in cache) >= STATIC_INTS - 1:
                        self._trace_ints = not Reach([self.__wrapped__]).names & _TYPE_TESTS
                cache[call.signature] = Variants(self._hits)
                if len(cache) > SIGNATURES:
                    cache.popitem(last=False)
            cache.move_to_end(call.signature)
            return cache[call.signature]

    def _prefer(self, variant: Variant, variants: Variants, call: Call) -> None:
        variants.known = [variant, *[v for v in variants.known if v is not variant]][:VARIANTS]
        variants.eager_calls = 0
        if (entry := variant.entry(call)) is not None:
            self._entries = (entry, *[e for e in self._entries if e is not entry])[:ENTRIES]

    def _trace(self, call: Call, variants: Variants) -> Any:
        """Trace, compile and run. Gives MISS if the function must be called as it is."""
        self._traces += 1
        names = [leaf for leaf in call.leaves if type(leaf) is str]
        roots = [self.__wrapped__, *call.objects, *call.containers, *names]
        reach, start = Reach(roots), tick()
        unchanged = reach.watch()
        aliases = [x for x in call.inputs if _overlaps(x, reach.arrays)]
        aliases_unchanged = Reach(aliases).watch()
        with no_draws(reach.generators):
            recording, _ = record(call.bind(self.__wrapped__), call.inputs)
        is_repeatable = unchanged()
        stored = leaves(reach.logs) + ([] if is_repeatable else Reach(roots).values)
        if any(isinstance(v, Value) and v._tags & TRACED and v._node.order > start for v in stored):
            raise escaped()
        is_astray = _writes_astray(call, recording, reach.arrays) or not aliases_unchanged()
        if is_astray or call.changed_containers:
            if is_repeatable:
                variants.credit = 0
                return MISS
            raise untraceable(
                "The function changes both its arguments and other state",
                "Return the new values instead",
            )
        if is_repeatable:
            variant = Variant(call, recording, unchanged, reach.arrays)
            try:
                result = variant(call)
            except GuardFailed:  # a test so close that the compiled rounding tips it
                pass
            else:
                self._prefer(variant, variants, call)
                return result
        # The function has had its side effects, and must not have them twice.
        inputs = [*call.inputs, *recording.captured]
        outputs = recording.graph.replay(inputs, guarded=False)
        return recording.finish(inputs, [y.copy() if hasattr(y, "copy") else y for y in outputs])
