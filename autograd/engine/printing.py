"""A Value as text, and in a pickle."""

from typing import Any

import numpy as np

from autograd.core.mode import USER_TAG
from autograd.core.value import Value
from autograd.engine.conversions import read_guarded, read_if_constant


def as_text(value: Value) -> str:
    name, value = value.name, value._resolve()
    parts = [np.array2string(np.asarray(value._data), separator=", ", prefix="Value(")]
    if "..." in parts[0] or (0 in value.shape and value.ndim > 1):  # the numbers do not show it
        parts.append(f"shape={value.shape}")
    if value.dtype != np.float64:
        parts.append(f"dtype={value.dtype}")
    if name is not None:
        parts.append(f"name={name!r}")
    if value._node.op is not None:
        parts.append(f"op={value._node.op.name}")
    return f"Value({', '.join(parts)})"


def formatted(value: Value, spec: str) -> str:
    return format(read_guarded(value), spec) if spec else as_text(value)


def pickled(value: Value) -> tuple[Any, ...]:
    current = value._read("pickles the numbers")
    is_leaf = current._tags == USER_TAG and current._node.op is None
    if not is_leaf:  # the graph would stay behind
        read_if_constant(current, "Pickling", "Pickle v.data, or ag.stop_gradient(v).")
    return Value, (current._data, value.name), (is_leaf, value.grad)


def unpickle(value: Value, state: tuple[bool, Any]) -> None:
    is_leaf, value.grad = state
    value._tags = value._node.tags = USER_TAG if is_leaf else 0
