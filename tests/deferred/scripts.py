"""Random training loops, made from a seed, that read, branch and assign at random points."""

import copy
import math
import random

import numpy as np

import autograd as ag
import nn
from tests.deferred.forcing import deferring

# Every Value is 3 × 3. `a` and `b` are earlier ones, and `w` is a leaf.
COMPUTING = """
new = np.tanh(a) * b; new = np.sin(a @ b) / 2; new = a - rate * b; new = a * step + 1
new = a * C; new = (a - a.mean(0)) / 2; new = np.maximum(a, 0.1234); new = a / (2 + b * b)
new = ag.log_softmax(a); new = nn.relu(a - 0.0123); new = a[rows]
new = a.T.ravel('K').reshape(3, 3); new = np.stack([a[0], b[1], a[2]])
new = a * np.sum(np.cos(b)) / 9; new = a.copy(); new = np.einsum('ij,kj->ik', a, np.cos(b))
new = np.tanh(a) ** (1 + step % 3); new = ag.stop_gradient(a) * np.cos(b)
new = ag.jvp(lambda x: np.sin(x @ b), (C,), (a,))[1]; new = ag.grad(lambda x: np.sum(x * x * b))(a)
new = ag.jacobian(lambda x: np.tanh(b @ x))(a[0]); new = written(a + 0, b)
new = np.linalg.solve(np.tanh(a) + 4 * np.eye(3), b); new = np.take(a, rows, 1)
new = a.ravel().reshape(3, 3)
log(ag.hvp(lambda x: np.sum(np.sin(x @ C)))(C, C)); log(ag.hessian(lambda x: np.sum(x**3))(C[0]))
new = np.concatenate(np.split(a + 1, 3)[::-1]); new = np.split(a, 1, 1)[0]; new[1:] *= 0.5
new = a * np.linalg.slogdet(np.tanh(b) + 4 * np.eye(3)).logabsdet
new = a.T; new = a[::-1]; new = a.reshape(9).reshape(3, 3); new = w.T; new = (a + 1).T.reshape(3, 3)
"""
INTERRUPTING = """
log(a.sum().item()); log(a.data); log(a.argmax()); log(f'{a[0, 0]:.4f}'.replace('-', '') > '0.5')
new = a + 1 if a.sum() > 0.1234 else np.cos(a); new = np.where(a > 0.1234, np.sqrt(a * a + 1), b)
new = copy.deepcopy(a); a.name = 'named'
new = a + 0; new += b; new *= 0.5; a[0] = np.sin(b[1]); a += 0.25; a[1, 1] *= 2; w -= 0.01
w[rows] -= 0.01; w.data *= 0.99; C[0] += 0.1; rows[0] = step % 3; log(isinstance(a, np.ndarray))
held = w.data; (a + 0).data[0] = 1; np.sum(np.sin(a)).backward(); log(a.grad)
new = ag.grad(lambda x: np.sum(np.sin(x * b)))(a); new = doubled(a); log(repr(a.T)[-14:])
with ag.no_grad(): log(a * 2)
"""


def _lines(text):
    return [line for row in text.strip().splitlines() for line in row.split("; ")]


def run(seed, steps=4):
    """What the script saw."""
    chance, numbers, seen = random.Random(seed), np.random.default_rng(seed), []
    calm = chance.choice([1, 0.95, 0.8, 0.5])
    lines = [
        (
            chance.choice(_lines(COMPUTING if chance.random() < calm else INTERRUPTING)),
            *_picks(chance),
        )
        for _ in range(chance.randint(2, 14))
    ]
    after = [chance.choice(_lines(INTERRUPTING)) for _ in range(chance.randint(0, 2))]
    reads_loss, reads_all = chance.random() < 0.5, chance.random() < 0.5
    leaves = [ag.Value(numbers.normal(size=(3, 3))) for _ in range(2)]
    names = {"np": np, "ag": ag, "nn": nn, "copy": copy, "C": numbers.normal(size=(3, 3))}
    names |= {"rows": np.array([2, 0, 0]), "log": lambda x: seen.append(copy.copy(x))}
    names["doubled"] = ag.primitive(lambda x: 2 * x, lambda g, out, x: 2 * g)
    names["written"] = _written
    for step in range(steps):
        known = [*leaves, np.cos(leaves[0])]
        for line, i, j in lines:
            new = known[-1]
            names |= {"a": known[int(i * len(known))], "b": known[int(j * len(known))], "new": new}
            exec(line, names | {"w": leaves[0], "step": step, "rate": 0.5**step}, found := {})
            known += [] if found.get("new", new) is new else [found["new"]]
        loss = np.sum(np.sin(known[-1]) * known[len(known) // 2])
        seen += [loss.item()] * reads_loss
        loss.backward()
        seen += [copy.copy(leaf.grad) for leaf in leaves]
        for leaf in leaves:
            leaf.data -= 0.01 * np.tanh(0 if leaf.grad is None else leaf.grad)
            leaf.grad = None
        for line in after:
            exec(line, names | {"w": leaves[0], "step": step, "a": known[-1], "new": known[-1]})
        if reads_all or step == steps - 1:  # at the numbers of this step, though the weights moved
            seen += [copy.copy(x) for value in known for x in (value.data, value.grad)]
    return seen


def _written(x, b):
    x[1], x[:, 0] = x[2] * b[0], 0.5
    x[2, 2] += b[1, 1]
    x[1:, :2] *= np.cos(b[:2, 1:])
    return x


def _picks(chance):
    return 1 - chance.random() ** 2 - 1e-9, chance.random()


def deferred_equals_immediate(seed, replays=math.inf):
    """Gives the number of steps that programs served."""
    with ag.eager():
        expected = run(seed)
    with deferring(replays) as account:
        found = run(seed)
    for ours, theirs in zip(found, expected, strict=True):
        assert type(ours) is type(theirs), (seed, ours, theirs)
        if isinstance(theirs, np.ndarray | float):
            scale = max(np.max(np.abs(theirs)), 1)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9 * scale, strict=True)
        else:
            assert ours == theirs
    return account.steps_served
