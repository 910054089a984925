"""`MLP` and `fit` as scikit-learn estimators. They need the `estimators` extra."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.model_selection import train_test_split
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import autograd as ag
from nn._arguments import Array, ArrayLike, Loss, Model, Penalty, as_count
from nn.layers.activations import softmax, softplus
from nn.layers.linear import MLP
from nn.losses import binary_cross_entropy, cross_entropy, gaussian_nll, one_hot, squared_error
from nn.optimizers.scipy import Minimizer
from nn.optimizers.stepwise import Adam, Optimizer
from nn.train.batches import rows_of
from nn.train.data import kept_by, mean_weight
from nn.train.fit import fit
from nn.train.predict import predict

__all__ = ["Classifier", "Regressor"]

FLOATS = (np.float64, np.float32)  # any other dtype becomes the first

# Compiling costs about as much as this many eager steps of a small network, or as taking this many
# pairs of an example and a weight through a large one. A search makes many fits that are shorter.
STEPS_WORTH_COMPILING = 300
WORK_WORTH_COMPILING = 5e8


@dataclass(repr=False, eq=False)
class _Network(BaseEstimator):
    hidden: int | Sequence[int] = (32,)
    _: KW_ONLY
    activation: Model = np.tanh
    loss: Loss | None = None
    regularizer: Penalty | None = None
    optimizer: Optimizer | Minimizer | None = None
    epochs: int = 100
    batch_size: int | None = None
    patience: int | None = None
    validation_fraction: float = 0.1
    compile: bool | None = None
    random_state: Any = 0

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _examples(
        self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, **checks: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The examples and their weights, without those whose weight is zero."""
        # Drop the old network first, or a failed fit would leave it with the new column names.
        self.__dict__.pop("model_", None)
        for name in "loss", "regularizer":
            given = getattr(self, name)
            if given is not None and not callable(given):
                raise TypeError(f"{name} must be a function, as those in nn are, not {given!r}.")
        if weights is None:
            inputs, targets = validate_data(self, X, y, dtype=FLOATS, **checks)
            return inputs, targets, None
        weights = np.asarray(weights, np.float64)
        if weights.ndim != 1:
            raise ValueError(f"sample_weight needs one number an example, not {weights.shape}.")
        X, y, _ = indexable(X, y, weights)
        rows = np.flatnonzero(kept_by(weights))
        mean_weight(weights.sum(), len(rows))  # which raises if there are none
        if y is not None and len(rows) < len(weights):
            X, y = _safe_indexing(X, rows), _safe_indexing(y, rows)
        inputs, targets = validate_data(self, X, y, dtype=FLOATS, **checks)
        return inputs, targets, weights[rows]

    def _train(
        self,
        X: Array,
        t: Array,
        weights: Array | None,
        outputs: int,
        loss: Loss,
        strata: Any = None,
    ) -> Self:
        # As in scikit-learn, None stands for NumPy's global generator, which np.random.seed sets.
        is_global = self.random_state is None
        start = np.random.randint(2**32, size=4, dtype="u4") if is_global else self.random_state
        rng, validation = np.random.default_rng(start), None
        hidden: Any = self.hidden if np.ndim(self.hidden) else [self.hidden]
        model = MLP([X.shape[1], *hidden, outputs], self.activation, rng, X.dtype)
        if self.patience is not None:
            share, seed = self.validation_fraction, rng.integers(2**32)
            kept, held = train_test_split(
                np.arange(len(X)), test_size=share, random_state=seed, stratify=strata
            )
            (X, t, weights), validation = (rows_of((X, t, weights), rows) for rows in (kept, held))
        self.history_ = fit(
            model,
            X,
            t,
            weights=weights,
            loss=loss,
            regularizer=self.regularizer,
            optimizer=Adam(1e-2) if self.optimizer is None else self.optimizer,
            epochs=self.epochs,
            batch_size=self.batch_size,
            validation=validation,
            patience=self.patience,
            seed=rng,
            compile=self._is_long(model, len(X)) if self.compile is None else self.compile,
            progress=False,
        )
        self.model_ = model
        return self

    def _is_long(self, model: MLP, examples: int) -> bool:
        epochs = as_count("epochs", self.epochs, least=0)
        size = examples if self.batch_size is None else as_count("batch_size", self.batch_size)
        steps = epochs * math.ceil(examples / size)
        work = epochs * examples * sum(weights.size for weights in ag.leaves(model))
        return steps >= STEPS_WORTH_COMPILING or work >= WORK_WORTH_COMPILING

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return predict(self.model_, validate_data(self, X, dtype=FLOATS, reset=False))


class Classifier(ClassifierMixin, _Network):
    """An `MLP` with `hidden` layers and an output for each class, trained by `nn.fit`.

    `loss` defaults to `nn.cross_entropy`, and `optimizer` to `nn.Adam(1e-2)`. With `patience`,
    `validation_fraction` of the examples are held out to stop early. Unless `compile` is true or
    false, only a fit that is long enough to repay it is compiled. After `fit`, `model_` is the
    network and `history_` its `nn.History`.

    >>> from nn.estimators import Classifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "other", "other", "same"]
    >>> Classifier(hidden=8, optimizer=nn.LBFGS()).fit(X, y).predict([[1, 1], [1, 0]]).tolist()
    ['same', 'other']
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new network. The labels may be numbers or strings."""
        X, y, weights = self._examples(X, y, sample_weight)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"Classifying needs two classes, but y has only one class: {y[0]}.")
        needs_rows = self._named_loss() in (binary_cross_entropy, gaussian_nll, squared_error)
        t = one_hot(labels, dtype=X.dtype) if needs_rows else labels
        return self._train(
            X, t, weights, len(self.classes_), self.loss or cross_entropy, strata=labels
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the largest output, for each row."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The output activations, or with two classes the second's lead over the first."""
        a = self._outputs(X)
        return a[:, 1] - a[:, 0] if len(self.classes_) == 2 else a

    @available_if(lambda self: self._named_loss() in (cross_entropy, binary_cross_entropy))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each of `classes_`. Only the two cross-entropies train for these."""
        a = self._outputs(X)
        is_logistic = self._named_loss() is binary_cross_entropy
        return softmax(-softplus(-a) if is_logistic else a)  # sigmoids, scaled to sum to 1

    def _named_loss(self) -> Loss:
        loss = self.loss or cross_entropy
        return loss.func if isinstance(loss, functools.partial) else loss


class Regressor(MultiOutputMixin, RegressorMixin, _Network):
    """An `MLP` with an output for each column of the targets, trained by `nn.fit`.

    It takes the parameters of `Classifier`, and `loss` defaults to `nn.squared_error`.

    >>> from nn.estimators import Regressor
    >>> line = Regressor(hidden=(), optimizer=nn.LBFGS()).fit([[0], [1], [2]], [1, 3, 5])
    >>> line.predict([[3]]).round(3)
    array([7.])
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new network, on one target for each row or on a row of them."""
        X, y, weights = self._examples(X, y, sample_weight, multi_output=True, y_numeric=True)
        self._target_shape = y.shape[1:]
        outputs = math.prod(self._target_shape)
        return self._train(X, y.reshape(-1, outputs), weights, outputs, self.loss or squared_error)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The outputs, with rows of the shape that the targets had."""
        return self._outputs(X).reshape(-1, *self._target_shape)
