import torch
from mathematics import Mathematics
from models import FIT_RATE, FIT_STEPS
from torch import func
from torch.nn import functional
from training import DECAY, RATE

VERSION = torch.__version__


class Spelled(Mathematics):
    """The operations that NumPy code has, with none fused."""

    def cross_entropy(self, a, one_hot):
        shifted = a - a.amax(1, keepdim=True)
        log_y = shifted - shifted.exp().sum(1, keepdim=True).log()
        return -(one_hot * log_y).sum() / len(one_hot)


class Fused(Mathematics):
    special = torch.special

    constant, logsumexp = staticmethod(torch.tensor), staticmethod(torch.logsumexp)
    relu, sigmoid = staticmethod(torch.relu), staticmethod(torch.sigmoid)
    softplus, convolve = staticmethod(functional.softplus), staticmethod(functional.conv2d)

    def max_pool(self, x):
        return functional.max_pool2d(x, 2)

    def binary_cross_entropy(self, a, t):
        return functional.binary_cross_entropy_with_logits(a, t, reduction="sum") / len(t)

    def jvp(self, f, x, v):
        return func.jvp(f, (x,), (v,))[1]

    def jacobian(self, f, x):
        return func.jacrev(f)(x)

    def sort(self, x):
        return torch.sort(x).values

    def median(self, x):
        return torch.quantile(x, 0.5, dim=-1)

    def repeat(self, x, times):
        return x.repeat_interleave(times, -1)

    def pad(self, x, width):
        return functional.pad(x[None], [width] * 4, "reflect")[0]

    def correlate(self, x, kernel):
        return functional.conv1d(x[None], kernel[None, None])[0]

    def copy(self, x):
        return x.clone()

    def affine(self, x, weight, bias):
        return torch.addmm(bias, x, weight) if x.ndim == 2 else x @ weight + bias

    def cross_entropy(self, a, labels):
        return functional.cross_entropy(a, labels)


class Layers(Fused):
    gelu = staticmethod(functional.gelu)
    label_cross_entropy = staticmethod(functional.cross_entropy)

    def affine(self, x, weight, bias):
        return functional.linear(x, weight.T, bias)

    def embed(self, table, ids):
        return functional.embedding(ids, table)

    def layer_norm(self, x, weight, bias):
        return functional.layer_norm(x, bias.shape, weight, bias)

    def batch_norm(self, x, weight, bias, *running):
        return functional.batch_norm(x, *running, weight, bias, training=True), *running

    def convolve_same(self, x, kernels):
        return functional.conv2d(x, kernels, padding=1)

    def causal_attention(self, parts):
        q, k, v = parts.permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)


def training_step(f, weights, statistics, *data):
    weights = [w.requires_grad_() for w in weights]
    optimizer = torch.optim.AdamW(weights, RATE, weight_decay=DECAY, fused=True)

    def advance(*data):
        optimizer.zero_grad()
        loss = f(weights, statistics, *data)[0]
        loss.backward()
        optimizer.step()
        return loss.detach()

    return advance, data


def channels_last(array):
    x = torch.tensor(array)
    return x.to(memory_format=torch.channels_last) if x.ndim == 4 else x


def training_steps(form, row):
    has_images = row.arguments(torch.tensor)[2].ndim == 4
    for convert in [torch.tensor, channels_last] if has_images else [torch.tensor]:
        f = row.bind(Layers(torch))
        if form == "torch.compile":
            torch.compiler.reset()
            f = torch.compile(f, dynamic=False)
        yield training_step(f, *row.arguments(convert))


def taped_grad(f):
    return lambda x, *args: torch.autograd.grad(f(x, *args), x)


def taped_hvp(f):
    def product(x, v, *args):
        gradient = torch.autograd.grad(f(x, *args), x, create_graph=True)
        return torch.autograd.grad(gradient, x, v)

    return product


def fit(f):
    def train(start, *data, steps=FIT_STEPS):
        weights = [w.detach().clone().requires_grad_() for w in start]
        optimizer = torch.optim.SGD(weights, FIT_RATE)
        for _ in range(steps):
            optimizer.zero_grad()
            f(weights, *data).backward()
            optimizer.step()
        return [w.detach() for w in weights]

    return train


def hvp(f):
    return lambda x, v, *args: func.jvp(lambda x: func.grad(f)(x, *args), (x,), (v,))[1]


# For a whole matrix of derivatives, torch.autograd loops over the rows or calls torch.func.
TAPED = {"grad": [taped_grad], "hvp": [taped_hvp], "fit": [fit]}
FUNCTIONAL = {
    "call": [lambda f: f],
    "grad": [func.grad],
    "hvp": [hvp],
    "hessian": [func.hessian, lambda f: func.jacrev(func.grad(f))],
    "jacobian": [func.jacfwd, func.jacrev],
    "per-example": [lambda f: func.vmap(func.grad(f), in_dims=(None, 0, 0))],
}


def ways(form, row):
    if row.transform == "step":
        yield from training_steps(form, row)
        return
    if form == "torch.compile" and row.example not in (None, "gaussian_process"):
        return  # it would unroll their loops, of thousands of operations
    arguments, is_taped = row.arguments(torch.tensor), form in ("torch.autograd", "torch.plain")
    if row.is_classifier and form != "torch.plain":
        arguments[-1] = arguments[-1].argmax(dim=1)
    if is_taped:
        for weight in arguments[0] if type(arguments[0]) is list else arguments[:1]:
            weight.requires_grad_()
    for transform in (TAPED if is_taped else FUNCTIONAL).get(row.transform, []):
        derivative = transform(row.bind(Spelled(torch) if form == "torch.plain" else Fused(torch)))
        if form == "torch.compile":
            torch.compiler.reset()  # or the programs of earlier rows would be tried first
            derivative = torch.compile(derivative, dynamic=False)
        yield derivative, arguments
