"""Neural networks after chapter 5 of Bishop's Pattern Recognition and Machine Learning.

>>> X, t = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
>>> model = nn.MLP([2, 8, 2])
>>> history = nn.fit(model, X, t, loss=nn.cross_entropy, optimizer=nn.Adam(0.1), epochs=50)
>>> model(X).argmax(axis=1)
array([0, 1, 1, 0])
"""

from nn.analysis.curvature import (
    gauss_newton,
    gauss_newton_product,
    hessian,
    hessian_diagonal,
    hessian_product,
)
from nn.analysis.laplace import Laplace
from nn.images import image_tangents, rotate, scale, shift_down, shift_right
from nn.io.models import load, save
from nn.jacobian import input_jacobian
from nn.layers.activations import gelu, relu, sigmoid, softmax, softplus
from nn.layers.attention import attention
from nn.layers.batch_norm import BatchNorm
from nn.layers.convolution import AvgPool2d, Conv2d, Flatten, MaxPool2d
from nn.layers.dropout import Dropout
from nn.layers.embedding import Embedding
from nn.layers.layer_norm import LayerNorm
from nn.layers.linear import MLP, Linear, Sequential
from nn.losses import (
    binary_cross_entropy,
    cross_entropy,
    gaussian_nll,
    hinge,
    noise_precision,
    one_hot,
    squared_error,
)
from nn.mixture import mixture_nll, mixture_parameters
from nn.mode import generator, is_training, training
from nn.module import Module
from nn.optimizers.scipy import LBFGS, ConjugateGradient, Newton
from nn.optimizers.stepwise import SGD, Adam, AdamW, Optimizer
from nn.regularizers import Regularizer, TangentProp, Tikhonov, WeightDecay, tangents_of
from nn.roles import Buffer
from nn.train.best_of import best_of
from nn.train.fit import fit
from nn.train.history import History
from nn.train.predict import predict

__all__ = [
    "LBFGS",
    "MLP",
    "SGD",
    "Adam",
    "AdamW",
    "AvgPool2d",
    "BatchNorm",
    "Buffer",
    "ConjugateGradient",
    "Conv2d",
    "Dropout",
    "Embedding",
    "Flatten",
    "History",
    "Laplace",
    "LayerNorm",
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
    "attention",
    "best_of",
    "binary_cross_entropy",
    "cross_entropy",
    "fit",
    "gauss_newton",
    "gauss_newton_product",
    "gaussian_nll",
    "gelu",
    "generator",
    "hessian",
    "hessian_diagonal",
    "hessian_product",
    "hinge",
    "image_tangents",
    "input_jacobian",
    "is_training",
    "load",
    "mixture_nll",
    "mixture_parameters",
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

# Pickles name things by `__module__`. Methods get it too, or doctest would skip their examples.
for _public in map(globals().get, __all__):
    for _part in _public, *getattr(_public, "__dict__", {}).values():
        if callable(_part) and getattr(_part, "__module__", "").startswith("nn."):
            _part.__module__ = "nn"
del _public, _part
