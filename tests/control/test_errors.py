import numpy as np
import pytest

import autograd as ag
import nn

XS = np.array([1.0, -2.0, 3.0])


@pytest.mark.parametrize(
    ("following", "message"),
    [
        ({"a": np.ones(2), "b": np.ones(3)}, r"carry\['b'\] changes .*\(2,\) to .*\(3,\)"),
        ({"a": np.ones(2, np.float32), "b": np.ones(2)}, r"carry\['a'\] changes .* to float32"),
        ({"a": np.ones(2)}, r"structure.*'b'"),
        ({"a": np.ones(2), "b": (np.ones(2), np.ones(2))}, r"carry\['b'\]"),
        ({"a": np.ones(2), "b": None}, r"carry\['b'\]"),
        ({"a": "text", "b": np.ones(2)}, r"carry\['a'\]"),
    ],
)
def test_a_carry_that_changes(following, message):
    carry = {"a": np.ones(2), "b": np.ones(2)}
    with pytest.raises(TypeError, match=message):
        ag.scan(lambda c, x: (following, None), carry, XS)
    with pytest.raises(TypeError, match=message):
        ag.while_loop(lambda c: c["a"][0] < 0, lambda c: following, carry)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"xs": {"a": XS, "b": XS[1:]}}, r"xs\['a'\] has 3, xs\['b'\] has 2"),
        ({"xs": XS, "length": 2}, "length has 2, xs has 3"),
        ({"xs": (XS, 1.0)}, r"xs\[1\] is a scalar"),
        ({"length": -1}, "not negative"),
        ({}, "xs or a length"),
    ],
)
def test_bad_lengths(arguments, message):
    with pytest.raises(ValueError, match=message):
        ag.scan(lambda c, x: (c, None), 0.0, **arguments)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"y": XS[1:]}, r"result\['y'\].*\(3,\).*\(2,\)"),
        ({"y": XS.astype(np.float32)}, r"result\['y'\].*float64.*float32"),
        ({"z": XS}, "structures.*'y'.*'z'"),
    ],
)
def test_branches_that_disagree(other, message):
    with pytest.raises(TypeError, match=message):
        ag.cond(True, lambda: {"y": XS}, lambda: other)


def test_a_body_that_gives_no_pair():
    with pytest.raises(TypeError, match=r"\(carry, y\)"):
        ag.scan(lambda c, x: c + x, 0.0, XS)


def test_a_predicate_of_several_elements():
    with pytest.raises(ValueError, match=r"np\.any"):
        ag.cond(XS > 0, np.sin, np.cos, XS)
    with pytest.raises(ValueError, match=r"np\.any"):
        ag.while_loop(lambda x: x > 0, np.log, XS)


def absolute(x):
    return x if x > 0 else -x


@pytest.mark.parametrize("act", [absolute, ag.jit(absolute), lambda x: max(x, 0.0)])
def test_python_may_not_act_on_a_traced_value(act):
    for call in (
        lambda: ag.scan(lambda c, x: (c + act(x), None), 0.0, XS),
        lambda: ag.while_loop(lambda x: x < 9, lambda x: act(x) + 1, 1.0),
        lambda: ag.cond(True, act, np.sin, XS[0]),
    ):
        with pytest.raises(ag.TraceError, match=r"ag\.cond or np\.where"):
            call()


def test_an_if_raises_while_the_caller_handles_an_exception():
    try:
        raise KeyError
    except KeyError:
        with pytest.raises(ag.TraceError, match=r"ag\.cond"):
            ag.scan(lambda c, x: (c + absolute(x), None), 0.0, XS)


def test_a_body_may_not_catch_the_error_of_a_step():
    def body(carry, A):
        try:
            return carry, np.linalg.inv(A)
        except np.linalg.LinAlgError:
            return carry, A

    with pytest.raises(ag.TraceError, match=r"ag\.cond"):
        ag.scan(body, (), np.stack([np.zeros((2, 2)), 2 * np.eye(2)]))


@pytest.mark.parametrize("first", [True, False])
def test_a_step_that_fails_raises_its_own_error(first):
    matrices = np.stack([np.zeros((2, 2)), np.eye(2)])[:: 1 if first else -1]
    with pytest.raises(np.linalg.LinAlgError):
        ag.scan(lambda c, A: (c, np.linalg.inv(A)), (), matrices)


def test_a_mask_whose_count_changes():
    with pytest.raises(ValueError, match=r"np\.where"):
        ag.scan(lambda c, x: (c, x[x > 0].mean()), (), np.stack([XS, -XS]))


def test_draws_and_changes_of_state():
    rng, array, value = np.random.default_rng(0), np.zeros(1), ag.Value(np.zeros(1))
    counts = {"calls": 0}

    def count(_):
        counts["calls"] += 1

    def write_array(_):
        array[0] += 1

    def write_value(x):
        value[0] = value[0] + x

    for effect in (
        lambda x: rng.normal(),
        lambda x: np.random.normal(),
        lambda x: ag.generator().normal(),
        count,
        write_array,
        write_value,
    ):
        with pytest.raises(ag.TraceError):
            ag.scan(lambda c, x, effect=effect: (c, effect(x)), 0.0, XS)


@pytest.mark.parametrize("layer", [nn.Dropout(0.5), nn.BatchNorm(3)])
def test_a_layer_with_noise_or_state(layer):
    with nn.training(layer), pytest.raises(ag.TraceError):
        ag.scan(lambda c, x: (c, layer(x)), (), np.ones((2, 4, 3)))


def test_a_value_that_leaves_a_body_cannot_be_used():
    seen = []
    ag.scan(lambda c, x: (c, seen.append(x)), (), XS)
    with pytest.raises(ag.TraceError):
        seen[0] + 1


def test_a_write_to_an_item():
    def body(carry, x):
        x[0] = 0
        return carry, x

    with pytest.raises(ag.TraceError, match="copy"):
        ag.scan(body, (), np.ones((2, 2)))
