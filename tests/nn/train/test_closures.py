"""Code that reaches the model by a closure or a global sees the weights that are being tried."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn

X = np.linspace(-1, 1, 20)[:, None]
T = 3 * X
CURVATURE = np.mean(X**2)
RIDGE = 3 * CURVATURE / (CURVATURE + 2)  # the best weight, with w² added to the error


def in_loss(model):
    return {"loss": lambda y, t: nn.squared_error(y, t) + np.sum(model.weight**2)}


def in_regularizer(model):
    return {"loss": nn.squared_error, "regularizer": lambda _, X: np.sum(model.weight**2)}


def through_a_view(model):
    row = model.weight.T[0]
    return {"loss": lambda y, t: nn.squared_error(y, t) + row @ row}


def through(transform):
    def settings(model):
        square = transform(lambda x: np.sum(model(x) - model.bias) ** 2)
        return {"loss": lambda y, t: nn.squared_error(y, t) + np.sum(square(np.ones((1, 1))))}

    return settings


WAYS = [in_loss, in_regularizer, through_a_view, *map(through, [ag.jit, ag.vmap, ag.checkpoint])]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("compile", [True, False])
@pytest.mark.parametrize("optimizer", [nn.SGD(0.4), nn.Newton()], ids=["SGD", "Newton"])
def test_fit_minimises_the_function_as_it_is_written(way, compile, optimizer):
    model = nn.Linear(1, 1, seed=0)
    settings = way(model)
    history = nn.fit(
        model, X, T, optimizer=optimizer, epochs=10, compile=compile, validation=(X, T), **settings
    )
    assert_allclose(model.weight.data, RIDGE)
    assert_allclose(history.validation_loss[-1], settings["loss"](model(X), T).item())


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("matrix", [nn.hessian, nn.gauss_newton])
def test_curvature_includes_the_closure(way, matrix):
    model = nn.Linear(1, 1, seed=0)
    found = matrix(model, X, T, **way(model))
    assert_allclose(found.data, np.diag([CURVATURE + 2, 1]), atol=1e-15)


def test_augment_sees_the_weights_of_each_step():
    model, seen = nn.Linear(1, 1, seed=0), []

    def augment(X, rng):
        seen.append(model.weight.data.item())
        return X

    first = model.weight.item()
    nn.fit(model, X, T, loss=nn.squared_error, optimizer=nn.SGD(1), epochs=2, augment=augment)
    assert_allclose(seen, [first, first - CURVATURE * (first - 3)])


def test_the_validation_loss_is_that_of_all_the_rows_at_once():
    rows = np.random.default_rng(0).normal(size=(2500, 1))
    model, loss = nn.Linear(1, 1, seed=0), functools.partial(nn.squared_error, reduction="sum")
    history = nn.fit(model, X, T, loss=loss, epochs=1, validation=(rows, 3 * rows))
    assert_allclose(history.validation_loss, [loss(model(rows), 3 * rows).item()])


def test_validation_takes_outputs_that_have_no_row_for_each_example():
    rows = np.random.default_rng(0).normal(size=(2500, 1))
    model = nn.Sequential(nn.Linear(1, 1, seed=0), lambda y: (y, np.var(y)))

    def loss(outputs, t):
        return nn.squared_error(outputs[0], t) + outputs[1]

    history = nn.fit(model, X, T, loss=loss, epochs=1, validation=(rows, 3 * rows))
    assert_allclose(history.validation_loss, [loss(model(rows), 3 * rows).item()])
