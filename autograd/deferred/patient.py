"""`patient_jit`: deferred evaluation's rule of when to compile, for a function of plain arrays."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.core.mode import MODE
from autograd.deferred import costs
from autograd.deferred.account import SAMPLE
from autograd.deferred.backlog import IS_EAGER
from autograd.deferred.strictness import Strictness
from autograd.jit_cache.cache import jit
from autograd.jit_cache.signature import Invocation
from autograd.tracing.trace import record
from autograd.transforms.wrapper import transform, wraps
from autograd.util.trees import leaves


@transform
def patient_jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jit` for a function with no effects, once the calls so far would have paid for compiling.

    Until then, under `ag.eager()` and under a changed `np.errstate`, the function runs as it is.
    So it does for a result that is not finite, which thus warns as usual.

    >>> ag.patient_jit(np.sin)(np.zeros(2))
    array([0., 0.])
    """
    calls, due, is_strict = 0, SAMPLE, Strictness().is_strict
    compiled = jit(functools.partial(_with_checksum, function))

    @wraps(function)
    def patient(*args: Any, **kwargs: Any) -> Any:
        nonlocal calls, due
        if MODE.get().recorder is None and not IS_EAGER.get() and not is_strict():
            calls += 1
            if calls == SAMPLE:
                due = _calls_that_pay(function, Invocation(args, kwargs))
            elif calls > due:
                result, checksum = compiled(*args, **kwargs)
                if math.isfinite(abs(checksum)):
                    return result
        return function(*args, **kwargs)

    return patient


def _with_checksum(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    result = function(*args, **kwargs)
    return result, sum(np.sum(y) for y in leaves(result) if isinstance(y, np.ndarray | np.inexact))


def _calls_that_pay(function: Callable[..., Any], call: Invocation) -> int:
    with np.errstate(all="ignore"):
        steps = record(call.bind(function), call.inputs)[0].graph.steps
    shapes = [step.spec.shape for step in steps if type(step.spec) is not list]
    work = costs.running_cost(len(steps), sum(map(math.prod, shapes))) / 4 + costs.FIXED_COST
    return int(costs.compiling_cost(len(steps), 3 * len(set(shapes))) / work)
