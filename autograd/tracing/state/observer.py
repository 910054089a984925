"""Watching a function run, to learn what its result depends on besides its arguments."""

import contextlib
import inspect
import pickle
import random
import sys
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, CodeType, FrameType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from autograd.core.mode import TRACED
from autograd.core.node import tick
from autograd.core.value import Value
from autograd.errors import escaped, untraceable
from autograd.tracing.state.bytecode import globals_within, mentions, reflects_once, second_argument
from autograd.tracing.state.captured import CapturedState, Origin, Test, first_failed
from autograd.tracing.state.effects import (
    IMPORT_SYSTEM,
    THREAD_WAITS,
    float_errors_raise,
    is_reporter,
    outside_read,
)
from autograd.util.ownership import is_engine

Hook = Callable[[FrameType, str, Any], None]

_BY_NAME = getattr, hasattr, setattr, delattr
_ANY_ATTRIBUTE = vars, dir, pickle.dumps
_ENTROPY = {random.SystemRandom.getrandbits.__code__, random.SystemRandom.random.__code__}
_SEED, _SUPPRESS = random.Random.seed.__code__, contextlib.suppress.__enter__.__code__
_WAITS = {function.__code__ for function in THREAD_WAITS}
_UNRELATED = StopIteration, KeyError, AttributeError, TypeError, ImportError, OSError
_OUTSIDE = "Do that outside, and pass the result as an argument"


class Cause(NamedTuple):
    """Why a recording cannot stand for later calls."""

    what: str  # completes "since it ..."
    remedy: str
    where: str | None = None


def first_line(code: CodeType | None) -> str | None:
    return code and f"{code.co_filename}:{code.co_firstlineno}"


def change_of(origin: Origin) -> Cause:
    what = f"depends on state that keeps changing (`{origin.name}`)"
    return Cause(what, "Pass that in and out as an array", first_line(origin.code))


def _may_catch_ours(name: str | None, frame: FrameType) -> bool:
    """Whether an `except` for this global could catch an error that depends on the numbers."""
    cls = name and frame.f_globals.get(name, frame.f_builtins.get(name))
    return not (isinstance(cls, type) and issubclass(cls, _UNRELATED))


def _groups(frame: FrameType) -> list[Iterable[Any]]:
    return [x if type(x) is tuple else [x] for x in frame.f_locals.values()]


def _is_python_arithmetic(frame: FrameType) -> bool:
    """Whether the engine is called on nothing but Python numbers, of which some are traced."""
    given = [x for group in _groups(frame) for x in group]
    numbers = [
        x._data if type(x) is Value else x
        for x in given
        if isinstance(x, float | int | np.generic | np.ndarray)
    ]
    is_traced = any(type(x) is Value for x in given)
    return is_traced and len(numbers) > 1 and all(type(x) in (int, float) for x in numbers)


class Observer:
    """Runs a function under a profile hook, and tells `state` of the code that it runs.

    A frame is *followed* if followed code called it, or if the engine called it back and it is the
    user's: its function was reached, or shares its globals with such a one. The libraries that the
    engine calls for itself are not followed.
    """

    def __init__(self, roots: Iterable[Any]) -> None:
        self.state = CapturedState(roots)
        self.draws = self.state.draws
        self.unwatched: Cause | None = None  # the first read that no test can stand for
        self.has_imported = self._has_changed = False
        self.catches = False  # an operation ran inside a function that may catch its errors
        self._start = tick()
        self._frames: list[FrameType] = []  # those followed, innermost last
        self._homes: set[int] = set()  # the globals of the code that the engine called back
        self._handlers: list[FrameType] = []
        self._results: dict[int, dict[int, Any]] = {}  # the state that calls gave to each frame
        self._loaded = 0
        self._is_strict = float_errors_raise()

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        previous: Any = sys.getprofile()
        if not (previous is None or callable(previous) or hasattr(previous, "enable")):
            self._miss()  # that profiler could not be put back
            return function(*args, **kwargs)
        hook, is_called = self._hook(previous if callable(previous) else None)
        sys.setprofile(hook)
        sys.getprofile()  # an event, which shows that the hook is called
        try:
            result = function(*args, **kwargs)
        finally:
            is_ours = sys.getprofile() is hook
            if is_ours and (previous is None or callable(previous)):
                sys.setprofile(previous)
            elif is_ours:  # cProfile, before Python 3.12
                previous.enable()
            self._frames.clear()
        if not (is_ours and is_called()):  # no hook is called at a debugger's prompt
            self._miss()
        return result

    def finish(self) -> Cause | None:
        """Why another call may differ, if it may. Raises for a draw, or a Value left behind."""
        state = self.state
        self.draws.refuse()
        for function in state.hidden_calls:
            if what := outside_read(function, id(function.__self__) in state.seen):
                self._note(f"reads {what}", _OUTSIDE)
        change = first_failed(state.tests)
        self._has_changed = change is not None or bool(state.iterators)
        stored = state.stored_values(change is not None)
        if any(value._tags & TRACED and value._node.order > self._start for value in stored):
            raise escaped()
        if state.iterators and self.unwatched is None:
            name, code = state.iterators[0]
            return Cause(f"reaches an iterator (`{name}`)", _OUTSIDE, first_line(code))
        if self.catches:
            origin = Origin("the handling of floating-point errors", None)
            state.tests.append(Test("not {}()", (float_errors_raise,), origin))
        return self.unwatched or (change and change_of(change.origin))

    def refuse_second_run(self, caught: str | None) -> None:
        """The recording is of no use. Raise if calling the function would repeat a side effect."""
        if self._has_changed and caught:
            raise untraceable(f"The function changes state, and caught this: {caught}", "Mend that")
        if self._has_changed:
            cause = "The function changes both its arguments and other state"
            raise untraceable(cause, "Return the new values instead")

    def _hook(self, previous: Hook | None) -> tuple[Hook, Callable[[], bool]]:
        frames, places = self._frames, self.state.places
        top: Any = sys._getframe(1)  # the innermost followed frame; at first, that of `run`
        muted: Any = None  # the frame whose calls do not count for now
        is_called = False

        def handle_event(frame: FrameType, event: str, arg: Any) -> None:
            nonlocal top, muted, is_called
            is_called = True
            try:
                if event == "call":
                    is_direct = bool(frames) and frame.f_back is top
                    muted = frame if self._call(frame, is_direct) else None
                elif event == "c_call":
                    muted = frame if self._call_builtin(frame, arg) else None
                elif event == "return" or frame is muted:
                    self._return(frame, arg, frame is top and event == "return")
                    muted = None
            except Exception as error:  # it would end the hook, and surface in the user's code
                self._note(f"reaches an object that cannot be inspected ({error!r})", _OUTSIDE)
            top = frames[-1] if frames else None

        # Nearly all events are the engine's own, and must cost as little as they can.
        def hook(frame: FrameType, event: str, arg: Any) -> None:
            if event != "call":
                if frame is top or (frame is muted and event == "return"):
                    handle_event(frame, event, arg)
            elif muted is None and (frame.f_back is top or id(frame.f_globals) in places):
                handle_event(frame, event, arg)

        def chained(frame: FrameType, event: str, arg: Any) -> None:
            previous(frame, event, arg)  # type: ignore[misc]
            hook(frame, event, arg)

        hook.serves_only_jit = True  # type: ignore[attr-defined]  # see `pausing`
        return chained if previous else hook, lambda: is_called

    def _call(self, frame: FrameType, is_direct: bool) -> bool:
        """Note a frame that starts or resumes. True if nothing in it counts."""
        code, namespace = frame.f_code, frame.f_globals
        if is_engine(namespace):
            if is_direct and not code.co_flags & inspect.CO_GENERATOR:  # no `with` block of ours
                self._operate(frame)
            return False
        if not (is_direct or id(code) in self.state.codes or id(namespace) in self._homes):
            return False
        if is_reporter(namespace):
            if any(namespace is home for home in IMPORT_SYSTEM):
                self.draws.compare()
            self._loaded = len(sys.modules)
            # A progress bar's generator runs the user's iterable, which does count.
            return not code.co_flags & inspect.CO_GENERATOR
        if code in _ENTROPY:
            self.draws.note_entropy()
            return True
        if code is _SEED and frame.f_locals["a"] is None:
            self.draws.seen = True
        elif code in _WAITS:
            self._note("waits for another thread", _OUTSIDE)
        elif code is _SUPPRESS:
            self._handlers.append(frame.f_back or frame)
        if not is_direct:
            self._homes.add(id(namespace))
            self.state.places.add(id(namespace))
        self._frames.append(frame)
        self.state.enter(code, namespace)
        found = mentions(code)
        if any(_may_catch_ours(name, frame) for name in found.handled):
            self._handlers.append(frame)
        self._expose(frame, found.reflects_on)
        return False

    def _call_builtin(self, frame: FrameType, function: BuiltinFunctionType) -> bool:
        if function is print:  # the stream may be written in Python
            return True
        if function in _BY_NAME and type(name := second_argument(frame)) is str:
            self.state.add_name(name, frame.f_code)
        elif function in _BY_NAME or function in _ANY_ATTRIBUTE:
            is_one_step = function in _BY_NAME and reflects_once(frame.f_code)
            self._expose(frame, globals_within(frame.f_code, frame.f_lasti), is_one_step)
        elif function is __import__:
            self.state.add([sys.modules])
        elif function is globals:
            self.state.expose_namespace(frame.f_globals, frame.f_code)
        elif what := outside_read(function, id(function.__self__) in self.state.seen):
            self._note(f"reads {what}", _OUTSIDE)
        return False

    def _return(self, frame: FrameType, result: object, is_followed: bool) -> None:
        if is_followed:
            self._expose(frame, mentions(frame.f_code).reflects_on)  # it has more variables now
            self._frames.pop()
            self._results.pop(id(frame), None)
            if self._frames and id(result) in self.state.seen:
                self._results.setdefault(id(self._frames[-1]), {})[id(result)] = result
            while self._handlers and self._handlers[-1] is frame:
                self._handlers.pop()
        elif any(frame.f_globals is home for home in IMPORT_SYSTEM):
            self.draws.compare(counts=False)
            self.has_imported |= len(sys.modules) != self._loaded
            if isinstance(result, ModuleType):
                self.state.add([result])

    def _operate(self, frame: FrameType) -> None:
        """Followed code calls the engine."""
        if self._handlers:
            if not any(type(x) is Value for group in _groups(frame) for x in group):
                return  # it computes nothing
            self.catches = True
        if (self._handlers or not self._is_strict) and float_errors_raise():
            self._note(
                "computes while floating-point errors raise exceptions",
                "Test the numbers with np.isfinite or np.where instead",
            )
        if self._handlers and _is_python_arithmetic(frame):
            self._note(
                "may catch an error, such as ZeroDivisionError, from a Python float argument",
                "Pass np.float64, which raises none",
            )

    def _expose(self, frame: FrameType, names: set[str] | None, is_one_step: bool = False) -> None:
        """The frame may read any attribute of these globals, or of what else it has in hand."""
        if names is not None:
            named = map(frame.f_globals.get, names)
            results = self._results.get(id(frame), {}).values()
            self.state.expose(
                [*named, *frame.f_locals.values(), *results], frame.f_code, is_one_step
            )

    def _miss(self) -> None:
        self._note("ran where a debugger or a profiler hid what it read", "Call it without that")

    def _note(self, what: str, remedy: str) -> None:
        if self.unwatched is None:
            # The innermost line in a module that the engine called back, and not a library's.
            own = [f for f in self._frames if id(f.f_globals) in self._homes]
            where = f"{own[-1].f_code.co_filename}:{own[-1].f_lineno}" if own else None
            self.unwatched = Cause(what, remedy, where)
