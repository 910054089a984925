"""The entry to `flow`, which loads on the first call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd.core.value import Value

if TYPE_CHECKING:
    from autograd.drawing.flow import GradientFlow


def gradient_flow(value: Value, /, *, depth: int | None = None) -> GradientFlow:
    """The sizes of activations and gradients by layer or by iteration, after `value.backward()`.

    The result shows as a table, and has `.rows` and `.plot()`. It also gives the shares of
    saturated and of dead units. `depth` is how many levels of scopes to show.

    >>> W, h = ag.Value(0.1 * np.eye(2)), np.ones(2)
    >>> for _ in range(4):
    ...     h = np.tanh(h @ W)
    >>> loss = h.sum()
    >>> loss.backward()
    >>> [round(row.gradient, 3) for row in ag.gradient_flow(loss).rows]
    [0.001, 0.01, 0.1, 1.0]
    """
    from autograd.drawing.flow import flow_of

    return flow_of(value, depth)
