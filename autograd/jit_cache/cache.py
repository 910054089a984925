"""`jit`: when to trace, when to reuse a program, and when to give up and run eagerly."""

from __future__ import annotations

import functools
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.mode import MODE
from autograd.core.node import Args
from autograd.core.value import Value, as_visible
from autograd.jit_cache.fast_call import MISS, make_entry
from autograd.jit_cache.signature import Invocation, roles
from autograd.tracing.arguments import LISTS_STAY, replay_once
from autograd.tracing.graph import GuardFailed
from autograd.tracing.state.captured import first_failed
from autograd.tracing.state.observer import Cause, Observer, change_of, first_line
from autograd.tracing.trace import Recording, record
from autograd.transforms.subroutine import Subroutine
from autograd.transforms.tracebacks import code_of, hide_our_frames, users_stack_level
from autograd.transforms.wrapper import Transformed
from autograd.util.memory import collector_paused

SIGNATURES = 64  # kept for one function; the one that has gone unused longest is dropped
VARIANTS = 8  # kept for one signature; also the retraces in a row before a function runs eagerly
HITS_PER_TRACE = 20  # cache hits that allow one more trace
ENTRIES = 3  # fast paths that a call tries before it works out its signature

_STATIC = Cause(
    "keeps getting new static arguments, such as Python integers, lists or objects",
    "Pass a counter as np.int64, and a list of numbers as an array",
)
_BRANCHES = Cause(
    "acts on numbers that keep changing, by `if`, `while`, .item() or a mask",
    "Use np.where, or act on them outside",
)
_CATCHES = Cause(
    "catches an error that only a traced Value raises", "Let the error through to see it"
)
_WRITES = Cause(
    "changes a container among its arguments, or an array that has two names",
    "Return the new values instead",
)


def jit(function: Callable[..., Any]) -> Compiled:
    """Compile a function to machine code, once for each combination of shapes and dtypes.

    The result gives what `function` gives. Python branches and the state that the function can
    reach are checked on each call, and it is traced again when they change. Pass large arrays as
    arguments, since a captured one is compared on every call. It may draw from a
    `np.random.Generator` among its arguments, and from `ag.generator()`; other draws raise.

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
    """A program for one signature, one path through the code, and one set of captured values."""

    def __init__(self, call: Invocation, recording: Recording, observer: Observer) -> None:
        from autograd.compiler.program import Program

        self.recording, state = recording, observer.state
        self.tests, self.unchanged = state.tests, state.watch()
        self.arrays = state.arrays  # those that the function captures
        self.program = Program(recording.graph)
        if observer.catches:
            self.program.run = _errors_as_guards(self.program.run)
        self.subroutine = Subroutine(recording.graph, self.program, jit)
        self.layout_key = self._layout_key_of(call)
        self.entries: dict[Any, Callable[..., Any]] = {}  # by which arguments are Values

    def _layout_key_of(self, call: Invocation) -> object:
        if not self.recording.depends_on_layout:
            return None
        return call.layout_key, roles(self.recording.captured)

    def entry(self, call: Invocation) -> Callable[..., Any] | None:
        """The fast path for calls like this one, if there is one."""
        recording = self.recording
        if recording.new_leaves or not call.is_contiguous:
            return None
        if recording.depends_on_layout and call.scalar_leaves:
            return None
        if recording.depends_on_layout and any(
            t for *_, t in roles([*call.inputs, *recording.captured])
        ):
            return None  # the fast path serves only calls in which nothing is tracked
        if call.values not in self.entries:
            parts = recording, self.unchanged, self.program.run, self.arrays
            self.entries[call.values] = make_entry(call, *parts)
        return self.entries[call.values]

    def __call__(self, call: Invocation) -> Any:
        recording = self.recording
        if self.layout_key != self._layout_key_of(call) or not self.unchanged():
            raise GuardFailed
        if _writes_to_alias_or_copy(call, recording, self.arrays):
            raise GuardFailed
        return call.with_draws(self._run, recording)[0]

    def _run(self, *inputs: Any) -> list[Any]:
        recording, mode = self.recording, MODE.get()
        seen = [as_visible(x, mode) for x in inputs]
        if any(isinstance(x, Value) and x._tags for x in seen):
            return [recording.finish(inputs, self.subroutine(inputs))]
        plain = [x._data if isinstance(x, Value) else x for x in seen]
        return [recording.finish(inputs, self.program(*plain))]


def _errors_as_guards(run: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that may catch what one of its steps raises, and so has to be called."""

    def guarded(*inputs: ArrayLike) -> Any:
        try:
            return run(*inputs)
        except Exception:
            raise GuardFailed from None

    return guarded


def _writes_to_alias_or_copy(call: Invocation, recording: Recording, arrays: list[Any]) -> bool:
    """Whether the function writes to a copy of an argument, or to an array with a second name."""
    inputs = [*call.inputs, *recording.captured, *arrays]
    return any(map(call.is_converted, recording.written)) or recording.writes_overlap(inputs)


class Variants:
    """The programs for one signature."""

    def __init__(self) -> None:
        self.known: list[Variant] = []
        self.eager_calls = 0

    def why_none_holds(self) -> Cause:
        if not self.known:
            return _STATIC
        changed = first_failed(self.known[0].tests)
        return change_of(changed.origin) if changed else _BRANCHES


class Budget:
    """How many more traces are allowed for the signatures that have the same arrays."""

    def __init__(self, hits: int) -> None:
        self.credit = float(VARIANTS)
        self.hits_seen = hits
        self.cause: Cause | None = None  # why the last trace gave no program

    def may_trace(self, hits: int) -> bool:
        earned = (hits - self.hits_seen) / HITS_PER_TRACE + 1 / 1024
        self.credit, self.hits_seen = min(self.credit + earned, VARIANTS), hits
        if self.credit < 1:
            return False
        self.credit -= 1
        return True


class Stats(NamedTuple):
    traces: int
    hits: int
    eager_calls: int
    programs: list[Any]  # those in the cache


class Compiled(Transformed):
    """The result of `jit`. Copies and pickles hold the function alone, and compile again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, (jit, (function,)))
        self._entries: tuple[Callable[..., Any], ...] = ()  # of the last programs used
        self._cache: OrderedDict[Any, Variants] = OrderedDict()
        self._budgets: OrderedDict[Any, Budget] = OrderedDict()
        self._lock = threading.Lock()
        self._hits = self._traces = self._eager_calls = 0

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if MODE.get().recorder is not None:  # it becomes part of the function being traced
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
        except Exception as error:
            hide_our_frames(error, self.__wrapped__)
            raise

    def __repr__(self) -> str:
        counts = f"traced {self._traces}, reused {self._hits}, run eagerly {self._eager_calls}"
        return f"<ag.jit of {self._name}: {counts}>"

    @property
    def stats(self) -> Stats:
        """How many calls were traced, reused a program or ran eagerly, and the programs kept.

        >>> ag.jit(np.sin).stats
        Stats(traces=0, hits=0, eager_calls=0, programs=[])
        """
        with self._lock:
            programs = [v.program for variants in self._cache.values() for v in variants.known]
        return Stats(self._traces, self._hits, self._eager_calls, programs)

    @property
    def _name(self) -> str:
        return str(getattr(self, "__qualname__", self.__wrapped__))

    def _look_up(self, args: Args, kwargs: dict[str, Any]) -> Any:
        call = Invocation(args, kwargs, as_arrays=False)
        if call.foreign is not None:
            what = f"was given a {call.foreign.__name__}, whose operations are not an array's"
            return self._run_eagerly(Cause(what, "Pass np.asarray of it"), args, kwargs)
        variants = self._cache.get(call.signature) or Variants()
        # While it runs eagerly, the guards are tried again on every 16th call only.
        for variant in variants.known if variants.eager_calls % 16 == 0 else ():
            try:
                result = variant(call)
            except GuardFailed:
                continue
            self._hits += 1
            self._prefer(variant, variants, call)
            return result
        budget = self._budgets.get(call.family) or Budget(self._hits)
        self._keep(self._budgets, call.family, budget)
        if budget.may_trace(self._hits):
            with collector_paused():
                result = self._trace(call, variants, budget)
            if result is not MISS:
                return result
        variants.eager_calls += 1
        if variants.known:
            self._entries = ()
        cause = None if self._eager_calls else budget.cause or variants.why_none_holds()
        return self._run_eagerly(cause, args, kwargs)

    def _run_eagerly(self, cause: Cause | None, args: Args, kwargs: dict[str, Any]) -> Any:
        self._eager_calls += 1
        if cause and self._eager_calls == 1:
            where = cause.where or first_line(code_of(self.__wrapped__))
            warnings.warn(
                f"ag.jit runs {self._name} eagerly, since it {cause.what}"
                f"{f', at {where}' if where else ''}. {cause.remedy}.",
                stacklevel=users_stack_level(),
            )
        return self.__wrapped__(*args, **kwargs)

    def _keep(self, cache: OrderedDict[Any, Any], key: Hashable, entry: Variants | Budget) -> None:
        with self._lock:
            cache[key] = entry
            cache.move_to_end(key)
            if len(cache) > SIGNATURES:
                cache.popitem(last=False)

    def _prefer(self, variant: Variant, variants: Variants, call: Invocation) -> None:
        variants.known = [variant, *[v for v in variants.known if v is not variant]][:VARIANTS]
        variants.eager_calls = 0
        self._keep(self._cache, call.signature, variants)
        if (entry := variant.entry(call)) is not None:
            self._entries = (entry, *[e for e in self._entries if e is not entry])[:ENTRIES]

    def _trace(self, call: Invocation, variants: Variants, budget: Budget) -> Any:
        """Trace, compile and run. Gives MISS if the function must be called as it is."""
        self._traces += 1
        observer = Observer([self.__wrapped__, *call.roots])
        function = call.bind(functools.partial(observer.run, self.__wrapped__))
        try:
            recording, _ = record(function, call.inputs, needs_numbers=False)
        except (TypeError, AttributeError) as error:
            if call.lists:
                error.add_note(LISTS_STAY)
            raise
        state, cause = observer.state, observer.finish()
        changed = state.changed_arrays() if cause else []
        arrays = [x for x in call.inputs if type(x) is np.ndarray]
        is_aliased = any(np.may_share_memory(x, y) for x in arrays for y in changed)
        loses_write = _writes_to_alias_or_copy(call, recording, state.arrays)
        if is_aliased or loses_write or call.changed_containers or recording.caught:
            observer.refuse_second_run(recording.caught)
            budget.credit, budget.cause = 0, _CATCHES if recording.caught else _WRITES
            return MISS
        if observer.unwatched and cause == budget.cause:  # once may be the filling of a cache
            budget.credit = 0
        budget.cause = cause
        if cause is None and not observer.has_imported:  # the next trace will see the new modules
            variant = Variant(call, recording, observer)
            try:
                result = variant(call)
            except GuardFailed:  # rounding differs when compiled, and flipped a comparison
                budget.cause = _BRANCHES
            else:
                self._prefer(variant, variants, call)
                return result
        # The function has had its side effects, and must not have them twice.
        return call.with_draws(lambda *inputs: [replay_once(recording, inputs)], recording)[0]
