"""Trees that hold constants, and leaves that a compiled step makes."""

import numpy as np
import pytest

import autograd as ag


class Counter:
    def __init__(self, weight, count):
        self.weight, self.count = weight, count

    def __call__(self):
        self.count[...] += 1
        return np.sum(self.weight * self.count)


ag.register_tree(
    Counter,
    lambda c: ((c.weight, c.count), None),
    lambda _, x: Counter(*x),
    lambda _: (False, True),
)
gradients = pytest.mark.parametrize(
    "gradient",
    [ag.grad, ag.jacobian, lambda f: ag.jit(ag.grad(f)), lambda f: ag.grad(ag.jit(f))],
)


@gradients
@pytest.mark.parametrize("make", [np.zeros, lambda n: ag.stop_gradient(ag.Value(np.zeros(n)))])
def test_a_constant_has_no_gradient_and_a_write_to_it_reaches_the_caller(gradient, make):
    counter, step = Counter(np.ones(2), make(2)), gradient(lambda tree: tree["c"]())
    for count in 1, 2, 3:
        found = step({"c": counter})["c"]
        assert (found.weight.tolist(), found.count.tolist()) == ([count] * 2, [0, 0])
        assert counter.count.tolist() == [count] * 2


def test_setting_an_attribute_of_the_copy_raises():
    def replace(counter):
        counter.count = counter.count + 1
        return np.sum(counter.weight)

    with pytest.raises(ag.TraceError, match="would be lost"):
        ag.grad(replace)(Counter(np.ones(2), np.zeros(2)))


def halved(w):
    new = w - 0.5 * ag.grad(lambda w: np.sum(w * w) / 2)(w)
    return ag.as_leaf(new, "w") if isinstance(w, ag.Value) and w.is_leaf else new


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit, lambda f: ag.jit(ag.checkpoint(f))])
def test_a_step_gives_a_leaf_for_a_leaf_alone(wrap):
    step, w = wrap(lambda w: halved(halved(w))), ag.Value([16.0])
    for _ in range(2):
        new = step(step(w))
        np.sum(new).backward()
        assert (new.is_leaf, new.name, new.tolist(), w.grad) == (True, "w", [1], None)
        assert ag.grad(lambda w: np.sum(step(w)))(np.ones(1)) == 0.25
        assert type(step(np.ones(1))) is np.ndarray
        with ag.no_grad():
            assert type(step(w)) is np.ndarray
