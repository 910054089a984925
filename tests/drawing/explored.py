"""Graphs for the tests of the explorer, with a browser and without."""

import numpy as np

import autograd as ag
import nn
from examples.character_gpt import ALPHABET, CONTEXT, GPT

HOSTILE = ["</script><script>window.hit=1</script>", '"><img src=x onerror=hit=1>', "$script &lt;"]


def small():
    w = ag.Value([[1.0, 2.0], [3.0, 4.0]], name="w")
    wide = ag.Value(np.linspace(-1, 1, 200).reshape(10, 20), name="wide")
    with ag.scope("hidden"):
        z = np.tanh(w * 0.25)
    loss = np.sum(z) + np.sum(wide * wide) + np.sum(w)
    loss.backward()
    return loss


def hostile():
    y = ag.Value(1.0)
    for name in HOSTILE:
        with ag.scope(name):
            y = y * ag.Value(2.0, name=name)
    return y


def gpt():
    ids = np.random.default_rng(0).integers(len(ALPHABET), size=(32, CONTEXT + 1))
    loss = nn.cross_entropy(GPT(len(ALPHABET), CONTEXT, depth=12)(ids[:, :-1]), ids[:, 1:])
    loss.backward()
    return loss


def recurrent(size=32):
    rng = np.random.default_rng(0)
    W = ag.Value(rng.normal(size=(size, size)) / size**0.5, name="W")
    U = ag.Value(rng.normal(size=(4, size)) / 4, name="U")
    h = np.zeros((8, size))
    for x in rng.normal(size=(1000, 8, 4)):
        h = np.tanh(h @ W + x @ U)
    loss = np.sum(h * h)
    loss.backward()
    return loss
