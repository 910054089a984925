"""Assignment and in-place updates give what NumPy gives."""

import sys
import tracemalloc

import numpy as np
import pytest

import autograd as ag

sizes = pytest.mark.parametrize("n", [3, 30])


def test_assignment_shows_in_aliases_and_not_in_earlier_results():
    x = ag.Value([1.0, 2.0])
    y = alias = x * 1
    before = y * y
    y[0] = 10 * x[1]
    y += x
    assert (alias.tolist(), before.tolist()) == ([21, 4], [1, 4])
    np.sum(before + y).backward()
    assert x.grad.tolist() == [3, 16]


def test_scalars_are_immutable_as_in_numpy():
    x = ag.Value([1.0, 2.0])
    total = first = x[0]
    total += x[1]
    assert (total.item(), first.item(), x.tolist()) == (3, 1, [1, 2])


def test_an_update_keeps_the_dtype():
    x = ag.Value(np.ones(2, np.float32)) * 1
    x += ag.Value([1.0, 2.0])
    x[0] = ag.Value(0.1)
    np.testing.assert_array_equal(x.data, np.float32([0.1, 3]), strict=True)


def test_a_transformed_function_does_not_write_to_its_caller():
    def f(x):
        x *= x
        x[0] = 0
        return np.sum(x)

    for x in (np.array([1.0, 2.0]), ag.Value([1.0, 2.0])):
        assert ag.grad(f)(x).tolist() == [0, 4]
        assert x.tolist() == [1, 2]


@pytest.mark.parametrize("make", [np.zeros_like, lambda v: np.zeros(2, like=v)])
def test_zeros_like_a_value_is_a_constant_to_assign_into(make):
    x = ag.Value([1.0, 2.0])
    out = make(x)
    assert isinstance(out, ag.Value)
    assert np.array(out).tolist() == [0, 0]
    out[0] = x[0] * x[1]
    np.sum(out).backward()
    assert x.grad.tolist() == [2, 1]


def test_leading_axes_of_length_one_are_dropped_as_in_numpy():
    x, y = ag.Value(np.zeros((2, 2))) * 1, ag.Value([[[3.0]]])
    x[0] = y
    x[1, 1, ...] = y
    np.sum(x).backward()
    assert y.grad.tolist() == [[[3]]]


def test_the_gradient_follows_the_write_that_won_in_any_layout():
    index = np.asfortranarray([[0, 1], [1, 2]])
    new = ag.Value(np.asfortranarray([[1.0, 2.0], [3.0, 4.0]]))
    out = np.zeros(3, like=new)
    out[index] = new
    out[1].backward()
    assert np.sum(new.grad * new.data) == out.data[1]


STEPS = [
    "w -= 0.25 * w.grad",
    "w *= 0.5",
    "w[...] = w.data - 0.25 * w.grad",
    "w[0] -= 0.25 * w.grad[0]",
    "w[0, 1] -= 0.25 * w.grad[0, 1]",
    "w[[0, 2]] -= 0.25 * w.grad[[0, 2]]",
    "w[w > 0.3] *= 0.5",
    "w[0][1] = 0.5",
    "w.T[0] *= 0.5",
    "np.add.at(w, [0, 0], 1)",
    "with ag.no_grad(): w -= 0.5 * w",
    "with ag.no_grad(): w[0] -= 0.5 * w[1]",
]


@sizes
@pytest.mark.parametrize("step", STEPS)
def test_a_leaf_updated_by_a_constant_stays_a_leaf(step, n):
    w = original = ag.Value(np.ones((n, n)), name="w")
    for _ in range(3):
        np.sum(w * w).backward()
        np.testing.assert_array_equal(w.grad, 2 * w.data)
        expected = {"w": w.data.copy(), "g": w.grad, "np": np, "ag": ag}
        exec(step.replace("w.grad", "g").replace("w.data", "w"), expected)
        names = {"w": w, "np": np, "ag": ag}
        exec(step, names)
        assert names["w"] is original
        assert (w.grad, w.name) == (None, "w")
        assert "op=" not in repr(w)
        np.testing.assert_array_equal(w.data, expected["w"])


def test_a_scalar_leaf_is_stepped_in_place():
    parameters = [ag.Value(4.0)]
    for _ in range(2):
        (parameters[0] ** 2).backward()
        for w in parameters:
            w -= 0.25 * w.grad
    assert (repr(parameters[0]), parameters[0].grad) == ("Value(1.)", None)


def test_an_element_of_a_leaf_updated_on_its_own_stays_differentiable():
    w = ag.Value([1.0, 2.0])
    element = w[0]
    element *= 3
    other = ag.Value([0.0, 0.0])
    other[0] = element
    np.sum(other).backward()
    assert w.grad.tolist() == [3, 0]


def test_a_leaf_updated_by_a_value_is_differentiable():
    total, x = ag.Value([0.0, 0.0]), ag.Value([1.0, 2.0])
    total += x * x
    np.sum(total).backward()
    assert x.grad.tolist() == [2, 4]


@sizes
@pytest.mark.parametrize(
    "program",
    [
        "x[0][1] = y",
        "r = x[0]; x[0, 1] = y",
        "r = x.T; r[0] += y",
        "r = x.reshape(-1); r[1] = y",
        "r = x.T.reshape(-1); r[1] = y",
        "r = x[:, 0].ravel(); r[1] = y",
        "x[0, 0] = y; r = x[:, 0].ravel(); r[1] = y",
        "x[0, 0] = y; r = x[:1].T.ravel(); r[1] = y",
        "x = x.T.copy(); r = x.ravel(); r[1] = y",
        "x = x[:, :2].copy(); r = x.reshape(-1); r[1] = y",
        "x = np.copy(x[:, :2]); r = x.reshape(-1); r[1] = y",
        "x = x.T * 1; x += x.T; r = x.ravel(); r[1] = y",
        "x = np.zeros_like(x.T); r = x.T.ravel(); r[1] = y",
        "r = x.flatten(); r[0] = y",
        "r = x[[0]]; r[0] = y",
        "x[1:] += x[:-1]",
        "for r in x: r *= y",
        "r = x[0]; x.fill(y)",
    ],
)
def test_views_write_through_where_numpy_does(program, n):
    def run(x, y):
        names = {"np": np, "x": x * 1, "y": y, "r": y}
        exec(program, names)
        return np.sum(names["x"] ** 2) + 3 * np.sum(names["r"] ** 2)

    x = np.arange(n * n, dtype=float).reshape(n, n)
    value, slope = ag.value_and_grad(run, 1)(ag.stop_gradient(ag.Value(x)), 2.0)
    assert value == run(x, np.float64(2))
    assert slope == (run(x, np.float64(3)) - run(x, np.float64(1))) / 2  # exact for a quadratic


@sizes
def test_arrays_from_data_and_no_grad_are_views_too(n):
    w = ag.Value(np.zeros((n, n)))
    data, live = w.data, w[0]
    with ag.no_grad():
        row = w[0]
        w[0][0] = 1
    w[0, 1] = 2
    w += 1
    w[0, 2] = ag.Value(4.0)
    assert [x[:3].tolist() for x in (data[0], row, live)] == [[2, 3, 4]] * 3
    row[0] = 7
    assert live[0].item() == w[0, 0].item() == 7


def test_writes_that_cannot_reach_the_original_raise():
    x = ag.Value([1.0, 2.0])
    with pytest.raises(ValueError, match="read-only"):
        np.broadcast_to(x, (2, 2))[0, 0] = 5
    with pytest.raises(ValueError, match="read-only"):
        x[:1].data[0] = 5
    with pytest.raises(ValueError, match="view of another"):
        x[:1].data = [5]
    assert x.tolist() == [1, 2]


def test_a_view_follows_data_that_is_set():
    x = ag.Value(np.array(1.0))
    view = x[None]
    x.data = 2
    assert view.tolist() == [2]


LOOPS = {
    "read": "total = total + x[i, 0] ** 2",
    "read rows": "total = total + np.sum(x[i] ** 2)",
    "write": "x[i, 0] = np.sin(x[i - 1, 0])",
    "write rows": "x[i] = np.sin(x[i - 1])",
    "write through a row": "x[i][0] = x[i - 1][1] ** 2",
    "update": "x[i, 0] *= x[i - 1, 0]",
    "update rows": "x[i] *= x[i - 1]",
    "fancy": "x[[i, i], [0, 1]] = x[[i - 1], 0] ** 2",
    "add.at": "np.add.at(x, i, np.sin(x[i - 1]))",
}
LEAF_LOOPS = [
    "x[i, 0] = 1",
    "x[i, 0] -= 1",
    "x[i] -= 1",
    "x[i][0] = 1",
    "with ag.no_grad(): x[i] -= x[i - 1]",
    "with ag.no_grad(): x[i, 0] = x[i - 1, 0]",
]
BIG = np.full((20_000, 5), 0.5)


@ag.eager()  # a deferred step would not run at all
def big_allocations(run, steps):
    """How often an array of the size of BIG is allocated, as seen at each call and return."""
    count = start = 0

    def look(*_):
        nonlocal count, start
        now, peak = tracemalloc.get_traced_memory()
        count, start = count + (peak - start >= BIG.nbytes // 2), now
        tracemalloc.reset_peak()

    tracemalloc.start()
    sys.setprofile(look)
    try:
        run(steps)
    finally:
        sys.setprofile(None)
        tracemalloc.stop()
    return count


def test_a_copy_at_each_step_is_counted():
    def run(steps):
        x = ag.Value(BIG)
        for _ in range(steps):
            x = x + 1

    assert big_allocations(run, 16) >= big_allocations(run, 4) + 12


@pytest.mark.parametrize("how", ["backward", "grad", "second order"])
@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_over_elements_does_not_copy_the_array_each_step(name, how):
    def f(x, steps):
        names = {"np": np, "x": np.sqrt(x), "total": 0}
        exec(f"for i in range({steps}): {LOOPS[name]}", names)
        return names["total"] + np.sum(names["x"][:steps] ** 2)

    run = {
        "backward": lambda steps: f(ag.Value(BIG), steps).backward(),
        "grad": lambda steps: ag.grad(f)(BIG, steps),
        "second order": lambda steps: ag.grad(lambda x: ag.grad(f)(x, steps)[0, 0])(BIG),
    }[how]
    assert big_allocations(run, 16) <= big_allocations(run, 4) + 2


@pytest.mark.parametrize("body", LEAF_LOOPS)
def test_a_loop_over_a_leaf_does_not_copy_it_each_step(body):
    def run(steps):
        exec(f"for i in range({steps}):\n {body}", {"ag": ag, "x": ag.Value(BIG)})

    assert big_allocations(run, 16) <= big_allocations(run, 4) + 2
