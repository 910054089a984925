"""A Bayesian network by the Laplace approximation: a Gaussian about the most probable weights."""

from __future__ import annotations

import functools
import math
import warnings
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import (
    Array,
    Loss,
    Model,
    Tree,
    as_array,
    as_floats,
    as_setting,
    refuse_complex,
    weights_of,
)
from nn._columns import check_columns, columns_of, known_to
from nn._tree import Walk, with_leaves
from nn.analysis.curvature import BLOCK_ENTRIES, MAX_WEIGHTS
from nn.layers.linear import Linear
from nn.losses import binary_cross_entropy, cross_entropy, gaussian_nll, squared_error
from nn.mode import evaluating
from nn.module import Module
from nn.roles import Role

MAX_CLASS_PAIRS = 1 << 27  # in one call of `predict`: 1 GiB
MOST_ROUNDING = 1e-4  # relative, in the covariance


class Laplace:
    """The posterior N(w, A⁻¹) about a trained model's weights w, where A = αI + βH.

    The prior has the precision `alpha` on every parameter that is not frozen, biases too. H is
    the "gauss_newton" matrix, or the "exact" Hessian, of the summed loss E. `beta` is the
    precision of the noise for `squared_error`, and 1 for the two cross-entropies. Train the model
    to a minimum of βE + α/2 ‖w‖² first: for N examples, with `WeightDecay(α / (β N), biases=True)`.

    >>> line = nn.Linear(1, 1, bias=False)
    >>> line.weight.data = [[1.0]]
    >>> posterior = nn.Laplace(line, [[1.0]], [2.0], loss=nn.squared_error, alpha=1.0)
    >>> print(f"{posterior.log_evidence:.4f}", posterior.covariance)
    -2.2655 [[0.5]]
    """

    @ag.no_grad()
    def __init__(
        self,
        model: Model,
        X: Tree,
        t: Tree,
        loss: Loss,
        alpha: float,
        beta: float = 1.0,
        *,
        hessian: str = "gauss_newton",
    ) -> None:
        self.loss = _likelihood(loss)
        self.alpha, self.beta = alpha, beta = as_setting("alpha", alpha), as_setting("beta", beta)
        if not alpha or not beta:
            raise ValueError(f"alpha and beta must be positive, not {alpha} and {beta}.")
        if beta != 1 and self.loss is not squared_error:
            raise ValueError(f"A classifier has no noise precision: beta must be 1, not {beta}.")
        if hessian not in ("gauss_newton", "exact"):
            raise ValueError(f'hessian must be "gauss_newton" or "exact", not {hessian!r}.')
        self._network = network = _Network(model)
        self.mean = w = network.weights
        rows, target_rows = _index(X), _index(t)
        if rows != target_rows and set(rows) == set(target_rows):
            raise ValueError("X and t have one index in different orders. Pass t.loc[X.index].")
        check_columns(known_to(model), columns_of(X), "inputs")
        self._columns = known_to(model) | columns_of(X)
        X, t = _as_inputs(X), as_array(t)

        def error(v: Array, linearised: bool = False) -> Array:
            if not linearised:
                return self.loss(network(v, X), t, reduction="sum")
            a, change = ag.jvp(lambda u: network(u, X), (w,), (v - w,))
            return self.loss(a + change, t, reduction="sum")

        E, slope = ag.value_and_grad(error)(w)
        H = beta * ag.hessian(error)(w, hessian == "gauss_newton")
        if not (t.size and np.isfinite(E) and np.isfinite(H).all()):
            raise ValueError("Laplace needs examples, and no NaN or infinity in data or weights.")
        self._root = root = _root_of_inverse(H + alpha * np.eye(w.size))
        self._error, self._targets = float(E), t.size
        self.covariance = root @ root.T
        self.gamma = float(np.vdot(self.covariance, H))
        log_volume = np.sum(np.log(np.diag(root) * math.sqrt(alpha)))  # ½ ln(α^W / |A|)
        self.log_evidence = float(log_volume - beta * self._error - alpha / 2 * (w @ w))
        if self.loss is squared_error:
            self.log_evidence += t.size / 2 * math.log(beta / (2 * math.pi))
        shortfall = np.sum(np.square((beta * slope + alpha * w) @ root)) / 2
        if shortfall > 1:
            warnings.warn(
                "The weights are not the most probable ones, as Laplace assumes: a Newton step "
                f"predicts a log posterior higher by {shortfall:.3g}. Train on N examples with "
                "regularizer=nn.WeightDecay(alpha / (beta * N), biases=True) until it converges.",
                stacklevel=3,
            )

    @ag.no_grad()
    def predict(self, X: Tree) -> Any:
        """The mean and the variance of a target, noise included, or the moderated probabilities.

        Each has the shape of the model's outputs.

        >>> line = nn.Linear(1, 1, bias=False)
        >>> line.weight.data = [[1.0]]
        >>> nn.Laplace(line, [[1.0]], [2.0], nn.squared_error, alpha=1.0).predict([[4.0]])
        (array([[4.]]), array([[9.]]))
        """
        check_columns(self._columns, columns_of(X), "inputs")
        X = _as_inputs(X)
        a, is_softmax = self._network(self.mean, X), self.loss is cross_entropy
        if is_softmax and a.size * a.shape[-1] > MAX_CLASS_PAIRS:
            raise ValueError(
                f"Outputs of shape {a.shape} have more than {MAX_CLASS_PAIRS:,} pairs of classes. "
                "Predict fewer examples at a time."
            )

        def moved(z: Array, directions: np.ndarray) -> Array:
            return self._network(self.mean + directions @ z, X)

        # J A⁻¹ Jᵀ is summed over columns of the root, so the model may mix its rows.
        spread: Any = 0.0
        columns = max(1, BLOCK_ENTRIES // max(a.size, 1))
        for at in range(0, self.mean.size, columns):
            directions = self._root[:, at : at + columns]
            J = ag.jacobian(moved)(np.zeros(directions.shape[1]), directions)
            spread = spread + (J @ np.swapaxes(J, -1, -2) if is_softmax else np.sum(J**2, axis=-1))
        if is_softmax:
            return _moderated_softmax(a, spread)
        if self.loss is binary_cross_entropy:
            return ag.sigmoid(_moderated(a, spread))
        return a, spread + 1 / self.beta

    def reestimate(self) -> tuple[float, float]:
        """α = γ / ‖w‖² and β = (N - γ) / 2E, for N target numbers. A classifier's β stays 1.

        Train again with these, and repeat, to maximise the evidence.

        >>> line = nn.Linear(1, 1, bias=False)
        >>> line.weight.data = [[1.0]]
        >>> np.round(nn.Laplace(line, [[1.0]], [2.0], nn.squared_error, alpha=1.0).reestimate(), 6)
        array([0.5, 0.5])
        """
        with np.errstate(all="ignore"):
            alpha = self.gamma / (self.mean @ self.mean)
            beta = np.divide(self._targets - self.gamma, 2 * self._error)
        beta = beta if self.loss is squared_error else 1.0
        if not (0 < alpha < np.inf and 0 < beta < np.inf):
            raise ValueError(
                f"The re-estimates, alpha = {alpha:.3g} and beta = {beta:.3g}, are no precisions. "
                f"γ is {self.gamma:.3g}, ‖w‖² is {self.mean @ self.mean:.3g} and E is "
                f"{self._error:.3g}: each must be positive, and γ below the number of targets."
            )
        return float(alpha), float(beta)


class _Network:
    """A model as it is now, in float64, as a function of a vector of its free weights."""

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Module):
            raise TypeError(f"Laplace takes an nn.Module, not a {type(model).__name__}.")
        self.free = _free_entries(model)
        count = sum(map(np.count_nonzero, self.free))
        if not 0 < count <= MAX_WEIGHTS:
            raise ValueError(
                f"Laplace takes 1 to {MAX_WEIGHTS:,} weights that are not frozen, but this model "
                f"has {count:,}. Of a large one, freeze all but the last layer."
            )
        refuse_complex("Laplace", *weights_of(model))
        self.originals = ag.leaves(model)
        self.arrays = [
            x.astype(float if x.dtype.kind == "f" else x.dtype) for x in weights_of(model)
        ]
        self.model = with_leaves(model, self.arrays)
        self.weights = np.concatenate([x[free] for x, free in zip(self.arrays, self.free)])

    def __call__(self, w: Array, X: Tree) -> Array:
        leaves, start = [], 0
        for x, free in zip(self.arrays, self.free):
            positions = start - 1 + np.cumsum(free).reshape(free.shape)
            leaves.append(np.where(free, w[positions], x) if free.any() else x.copy())
            start += int(free.sum())
        # The model may also reach its own Values through a global name.
        pairs = [pair for pair in zip(self.originals, leaves) if isinstance(pair[0], ag.Value)]
        values, substitutes = [old for old, _ in pairs], [x.astype(old.dtype) for old, x in pairs]
        rng = np.random.default_rng(0)
        unused = rng.bit_generator.state
        with evaluating(), ag.noise(rng), ag.substituting(values, substitutes):
            outputs = with_leaves(self.model, leaves)(X)
        if rng.bit_generator.state != unused:
            raise ValueError("Laplace needs a model that draws noise only if nn.is_training().")
        return as_floats(outputs)


def _free_entries(model: Module) -> list[np.ndarray]:
    """For each leaf, the entries that training can change."""
    walk = Walk(model)
    masks = {(*path, "weight"): x.mask for path, x in walk.layers if isinstance(x, Linear)}
    masks |= {first: None for _, first in walk.ties}  # another layer may use any of a tied weight
    return [
        np.full(np.shape(leaf), role is Role.TRAINABLE and (masks.get(path) is None or masks[path]))
        for leaf, role, path in zip(walk.leaves, walk.roles(), walk.paths)
    ]


def _likelihood(loss: Loss) -> Any:
    """The loss whose sum is the negative log likelihood, but for β and a constant."""
    if isinstance(loss, functools.partial) and not loss.args and {*loss.keywords} <= {"reduction"}:
        loss = loss.func
    if loss not in (squared_error, gaussian_nll, binary_cross_entropy, cross_entropy):
        raise TypeError(
            "Laplace knows the likelihoods of nn.squared_error and nn.gaussian_nll (with the "
            f"precision as beta), nn.binary_cross_entropy and nn.cross_entropy, not of {loss!r}."
        )
    return squared_error if loss is gaussian_nll else loss


def _as_inputs(X: Tree) -> Tree:
    if isinstance(X, dict):
        return {key: _as_inputs(part) for key, part in X.items()}
    if isinstance(X, tuple):
        return getattr(type(X), "_make", tuple)(map(_as_inputs, X))
    return as_array(X)


def _index(frame: object) -> list[object]:
    """That of a data frame. Other data has none."""
    labels = getattr(frame, "index", None)
    return [] if labels is None or callable(labels) else list(labels)


def _root_of_inverse(A: np.ndarray) -> np.ndarray:
    """The triangular S with S Sᵀ = A⁻¹."""
    from scipy.linalg import solve_triangular

    remedy = 'Use hessian="gauss_newton", a larger alpha, or inputs of a smaller scale.'
    try:
        root = solve_triangular(np.linalg.cholesky(A), np.eye(len(A)), lower=True).T
    except np.linalg.LinAlgError:
        raise ValueError(
            f"αI + βH is not positive definite, so there is no Gaussian posterior here. {remedy}"
        ) from None
    if np.max(np.diag(A) * np.sum(root**2, axis=1)) * np.finfo(float).eps > MOST_ROUNDING:
        raise ValueError(f"αI + βH is so near singular that rounding decides its inverse. {remedy}")
    return root


def _moderated(a: Array, variance: Array) -> Array:
    """The logit whose sigmoid is about the mean of the sigmoid over N(a, variance)."""
    return a / np.sqrt(1 + math.pi / 8 * variance)


def _moderated_softmax(a: Array, covariance: Array) -> Array:
    """y_k = 1 / Σ_j exp(a_j - a_k) with each difference moderated, scaled to sum to 1."""
    own = np.diagonal(covariance, axis1=-2, axis2=-1)
    variances = own[..., None] + own[..., None, :] - 2 * covariance
    differences = _moderated(a[..., None, :] - a[..., None], np.maximum(variances, 0))
    return ag.softmax(-ag.logsumexp(differences, axis=-1))
