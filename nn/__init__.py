"""Neural networks after chapter 5 of Bishop's Pattern Recognition and Machine Learning.

>>> X, t = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
>>> model = nn.MLP([2, 8, 2])
>>> history = nn.fit(model, X, t, loss=nn.cross_entropy, optimizer=nn.Adam(0.1), epochs=50)
>>> model(X).argmax(axis=1)
array([0, 1, 1, 0])
"""

from nn.activations import relu, sigmoid, softmax, softplus
from nn.convolution import AvgPool2d, Conv2d, Flatten, MaxPool2d
from nn.curvature import (
    gauss_newton,
    gauss_newton_product,
    hessian,
    hessian_diagonal,
    hessian_product,
)
from nn.dropout import Dropout, training
from nn.fitting import fit
from nn.history import History
from nn.images import image_tangents, rotate, scale, shift_down, shift_right
from nn.layers import MLP, Linear, Sequential
from nn.losses import (
    binary_cross_entropy,
    cross_entropy,
    gaussian_nll,
    hinge,
    noise_precision,
    one_hot,
    squared_error,
)
from nn.minimizers import LBFGS, ConjugateGradient, Newton
from nn.modules import Module
from nn.optimizers import SGD, Adam, Optimizer
from nn.prediction import predict
from nn.regularizers import Regularizer, TangentProp, Tikhonov, WeightDecay, tangents_of
from nn.saving import load, save
from nn.selection import best_of
from nn.sensitivity import input_jacobian

__all__ = [
    "LBFGS",
    "MLP",
    "SGD",
    "Adam",
    "AvgPool2d",
    "ConjugateGradient",
    "Conv2d",
    "Dropout",
    "Flatten",
    "History",
    "Linear",
    "MaxPool2d",
    "Module",
    "Newton",
    "Optimizer",
    "Regularizer",
    "Sequential",
    "TangentProp",
    "Tikhonov",
    "WeightDecay",
    "best_of",
    "binary_cross_entropy",
    "cross_entropy",
    "fit",
    "gauss_newton",
    "gauss_newton_product",
    "gaussian_nll",
    "hessian",
    "hessian_diagonal",
    "hessian_product",
    "hinge",
    "image_tangents",
    "input_jacobian",
    "load",
    "noise_precision",
    "one_hot",
    "predict",
    "relu",
    "rotate",
    "save",
    "scale",
    "shift_down",
    "shift_right",
    "sigmoid",
    "softmax",
    "softplus",
    "squared_error",
    "tangents_of",
    "training",
]
