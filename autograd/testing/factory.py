"""From an operation and its domain to a Hypothesis test of it."""

import zlib
from collections.abc import Callable, Sequence

import hypothesis
import numpy as np

from autograd.check.comparison import Function
from autograd.testing.checks import CHECKS, COSTLY_CHECKS, FOR_ANY_CASE, SAMPLED_CHECKS, Case, Check
from autograd.testing.strategies import Domain, Example, Forms, broadcasting, calls

SAMPLE_EVERY = 6


def check_operation(
    function: Function,
    *domains: Domain,
    forms: Forms | None = None,
    reference: Function | None = None,
    order: int = 2,
    examples: int = 25,
    seed: int | None = None,
) -> None:
    """Test `function` on drawn arguments, one from each domain. A mismatch is an AssertionError.

    The value on Values is compared with `reference` on arrays (by default `function` itself),
    derivatives up to `order` in both modes with finite differences, `vmap` with a loop, and `jit`
    with eager. `forms` draws the shapes and keywords, by default shapes that broadcast. The seed
    defaults to one made from the function's name, so a run repeats.

    >>> from autograd.testing import REAL, check_operation
    >>> check_operation(lambda x, y: x * np.sin(y), REAL, REAL)
    """
    seen: list[Case] = []

    def run(checks: dict[Check, int], case: Case) -> None:
        for check, needs in checks.items():
            if needs <= order and (case.differentiable or check in FOR_ANY_CASE):
                check(case)

    def test(call: Example) -> None:
        case = Case(function, reference or function, call)
        run(CHECKS, case)
        seen.append(case)

    if seed is None:
        seed = zlib.crc32(getattr(function, "__name__", "").encode())
    for_calls(test, domains, forms, examples, seed)

    largest = max(seen, key=lambda case: sum(map(np.size, case.call.args)))
    for checks, cases in (SAMPLED_CHECKS, seen[::-SAMPLE_EVERY]), (COSTLY_CHECKS, seen[-1:]):
        for case in dict.fromkeys([largest, *cases]):
            try:
                run(checks, case)
            except Exception as error:
                error.add_note(f"Failing example: {case.call}")
                raise


def for_calls(
    test: Callable[[Example], None],
    domains: Sequence[Domain],
    forms: Forms | None,
    examples: int,
    seed: int,
) -> None:
    """Run `test` on drawn calls, and shrink the first that fails."""
    if not domains or not all(isinstance(domain, Domain) for domain in domains):
        raise TypeError("Give one Domain for each argument, such as REAL or Domain(0, 1).")

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(calls(domains, broadcasting(len(domains)) if forms is None else forms))
    def run(call: Example) -> None:
        test(call)

    run()
