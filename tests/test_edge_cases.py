"""Small inputs on which differentiation is known to go wrong. Expected values are from
high-precision differences. A `right-or-loud` case may give NaN, an infinity or a clear error,
except in the ways that its `right_in` lists: those give the right number, and must stay right."""

import json
from pathlib import Path

import numpy as np
import pytest

import autograd as ag

CASES = json.loads(Path(__file__).with_name("edge_cases.json").read_text())
FIRST = {"reverse": ag.grad, "forward": lambda f: ag.jacobian(f, mode="forward")}
SECOND = {"reverse": ag.hessian, "forward": lambda f: ag.jacobian(ag.grad(f), mode="forward")}


@pytest.mark.parametrize("way", ["reverse", "forward", "compiled"])
@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_edge_case(case, way):
    transforms = FIRST if case["order"] == 1 else SECOND
    derivative = transforms.get(way, transforms["reverse"])(eval(case["f"], {"np": np}))
    derivative = ag.jit(derivative) if way == "compiled" else derivative
    expected = np.array(case["expect"])
    may_be_loud = case["need"] == "right-or-loud" and way not in case["right_in"]
    try:
        with np.errstate(all="ignore"):
            found = derivative(np.array(case["x"]))
    except (ag.ConversionError, np.linalg.LinAlgError):
        assert may_be_loud
        return
    assert found.shape == expected.shape
    if may_be_loud:
        found = np.where(np.isfinite(found), found, expected)
    tolerance = 1e-7 * np.abs(expected).max() if expected.any() else 1e-12
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
