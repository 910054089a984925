import gc
import itertools
import runpy
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import training
from mathematics import Mathematics
from models import FIT_RATE, FIT_STEPS, STRENGTH

import autograd as ag
import nn
from autograd.compiler.program import Program, remembered
from autograd.deferred.recorder import THREAD, Recorder
from autograd.scipy import stats

VERSION = version("valuegrad")

LONGEST_WARM_UP = 6  # seconds
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
REGULARIZERS = {
    "none": None,
    "decay": nn.WeightDecay(STRENGTH),
    "tangent": nn.TangentProp(STRENGTH, lambda X: X),
    "tikhonov": nn.Tikhonov(STRENGTH),
}
TRANSFORMS = {
    "call": lambda f: f,
    "grad": ag.grad,
    "hvp": ag.hvp,
    "hessian": ag.hessian,
    "jacobian": ag.jacobian,
    "sparse-jacobian": ag.sparse_jacobian,
    "sparse-hessian": ag.sparse_hessian,
    "per-example": lambda f: ag.vmap(ag.grad(f), in_axes=(None, 0, 0)),
    "per-input": lambda f: ag.vmap(ag.grad(f)),
}


class Plain(Mathematics):
    stats = stats

    def jvp(self, f, x, v):
        return ag.jvp(f, (x,), (v,))[1]

    def jacobian(self, f, x):
        return ag.jacobian(f, mode="reverse")(x)


class Scanned(Plain):
    scan, cond = staticmethod(ag.scan), staticmethod(ag.cond)
    while_loop = staticmethod(ag.while_loop)

    def fold(self, step, weights, state, items):
        return ag.scan(lambda h, x: (step(self, weights, h, x), None), state, items)[0]


def gpt():
    sizes = training.CHARACTERS, training.CONTEXT, training.SIZE, training.HEADS, training.DEPTH
    return runpy.run_path(str(EXAMPLES / "character_gpt.py"))["GPT"](*sizes)


def convolutional():
    layers = []
    for inputs, outputs in itertools.pairwise(training.CHANNELS):
        layers += [nn.Conv2d(inputs, outputs, 3, padding="same", bias=False, dtype=np.float32)]
        layers += [nn.BatchNorm(outputs, dtype=np.float32), nn.relu, nn.MaxPool2d(2)]
    last = nn.Linear(training.FEATURES, training.CLASSES, dtype=np.float32)
    return nn.Sequential(*layers, nn.Flatten(), last)


MODELS = {training.gpt: gpt, training.convolutional: convolutional}


def training_step(model, weights, _statistics, *data):
    """As in `nn.fit`, and as for the peers, the weights pass through the step as plain arrays."""
    parameters, optimizer = model.parameters(), nn.AdamW(training.RATE, training.DECAY)
    state = optimizer.start(weights)

    def error(weights, X, t):
        with ag.substituting(parameters, weights), nn.training(model):
            return nn.cross_entropy(model(X), t)

    @ag.jit
    def step(weights, state, X, t):
        loss, gradient = ag.value_and_grad(error)(weights, X, t)
        return loss, *optimizer.update(weights, gradient, state)

    def advance(*data):
        nonlocal weights, state
        loss, weights, state = step(weights, state, *data)
        return loss

    return advance, data


def backward_step(model, weights, _statistics, *data):
    for parameter, weight in zip(model.parameters(), weights):
        parameter.data = weight
    step = nn.AdamW(training.RATE, training.DECAY).stepper(model)

    def advance(X, t):
        with nn.training(model):
            loss = nn.cross_entropy(model(X), t)
        loss.backward()
        step()
        return loss.data

    return advance, data


def warm_up(form, function, arguments):
    """Call until all is compiled that will be. Returns whether that took any calls."""
    start = time.perf_counter()
    if form not in ("ag.grad", "backward", "nn") or not THREAD.recorder.passes:
        gc.collect()
        waiting = [each for each in gc.get_objects() if type(each) is Program and each.is_waiting]
        while any(p.is_waiting for p in waiting) and time.perf_counter() < start + LONGEST_WARM_UP:
            function(*arguments)
        return bool(waiting)
    while THREAD.recorder.good_passes < 3 and time.perf_counter() < start + LONGEST_WARM_UP:
        function(*arguments)
    end = time.perf_counter() + (time.perf_counter() - start) * 4  # reads and steps come later
    while time.perf_counter() < min(end, start + LONGEST_WARM_UP):
        function(*arguments)
    return True


def ways(form, row):
    THREAD.recorder.set_patience(0)
    THREAD.recorder = Recorder()  # no row may inherit another's programs
    remembered.cache_clear()
    if form.startswith("eager "):
        yield from [(ag.eager()(f), args) for f, args in ways(form.removeprefix("eager "), row)]
        return
    arguments = row.arguments(lambda x: x)
    if row.transform == "step":
        step = training_step if form == "ag.jit" else backward_step
        yield step(MODELS[row.function](), *arguments)
        return
    function = row.bind((Scanned if form == "ag.scan" else Plain)(np))
    if row.example:
        function = runpy.run_path(str(EXAMPLES / f"{row.example}.py"))["objective"]
    if form == "nn":
        yield through_fit(row, *arguments) if row.transform == "fit" else through_nn(*arguments)
    elif form == "backward":
        yield through_backward(function, *arguments)
    else:
        derivative = TRANSFORMS[row.transform](function)
        yield ag.jit(derivative) if form in ("ag.jit", "ag.scan") else derivative, arguments


def through_backward(function, start, *data):
    tree = ag.tree_map(ag.Value, start)
    values = ag.leaves(tree)

    def gradient(*data):
        for value in values:
            value.grad = None
        function(tree, *data).backward()
        return [value.grad for value in values]

    return gradient, data


def through_fit(row, weights, X, T):
    activation, loss, regularizer = row.function
    sizes = [X.shape[1], *map(len, weights[1::2])]
    settings = {
        "loss": getattr(nn, loss),
        "regularizer": REGULARIZERS[regularizer],
        "optimizer": nn.SGD(FIT_RATE),
    }

    def train(X, t, steps=FIT_STEPS):
        remembered.cache_clear()  # every call compiles
        model = nn.MLP(sizes, getattr(nn, activation, np.tanh), dtype=X.dtype)
        for parameter, weight in zip(model.parameters(), weights):
            parameter.data = weight
        nn.fit(model, X, t, epochs=steps, progress=False, **settings)
        return [parameter.data for parameter in model.parameters()]

    return train, (X, T.argmax(axis=1) if loss in ("cross_entropy", "hinge") else T)


def through_nn(weights, X, T):
    model = nn.MLP([*weights[0].shape, T.shape[1]], dtype=X.dtype)
    parameters = model.parameters()
    for parameter, weight in zip(parameters, weights):
        parameter.data = weight

    def gradient(X, labels):
        model.zero_grad()
        nn.cross_entropy(model(X), labels).backward()
        return [parameter.grad for parameter in parameters]

    return gradient, (X, T.argmax(axis=1))
