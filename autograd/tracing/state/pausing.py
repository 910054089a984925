"""Taking the observer's hook off while the library's own rules run, since it doubles their time."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from autograd.core.backward import Step
from autograd.core.node import Node
from autograd.engine.operation import PRIMITIVES


def _observers_hook() -> Any:
    hook = sys.getprofile()
    return hook if getattr(hook, "serves_only_jit", None) is True else None


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """A block that adds nothing to the trace, so that what it reads does not matter."""
    if (hook := _observers_hook()) is None:
        yield
        return
    try:
        sys.setprofile(None)
        yield
    finally:
        sys.setprofile(hook)


@contextlib.contextmanager
def unobserved(step: Step) -> Iterator[Step]:
    """A sweep's `step`, which puts the hook back at the first rule that may call a user's code."""
    if (hook := _observers_hook()) is None:
        yield step
        return
    is_paused = True

    def resume() -> None:
        nonlocal is_paused
        if is_paused:
            is_paused = False
            sys.setprofile(hook)

    def watchful(node: Node, g: Any) -> None:
        op: Any = node.op
        if op.has_joint_rule or PRIMITIVES.get(op.name) is not op:
            resume()
        step(node, g)

    try:
        sys.setprofile(None)
        yield watchful
    finally:
        resume()
