"""Dense networks as scikit-learn estimators, with the settings of its MLPs. Needs the `sklearn` extra."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cifre.engine.memory import Array
from cifre.nn.activations import ReLU, Sigmoid, Tanh
from cifre.nn.history import Epoch, History
from cifre.nn.layers import Dense, Dropout
from cifre.nn.losses import LogLikelihood, Loss, Quadratic
from cifre.nn.network import Network
from cifre.nn.optimizers import SGD, Adam, Optimizer
from cifre.nn.passes import Layer
from cifre.nn.settings import choice, real, whole

UNITS: dict[str, list[Layer]] = {"relu": [ReLU()], "tanh": [Tanh()], "logistic": [Sigmoid()], "identity": []}
USUAL_BATCH = 200


class _Converged(Exception):
    """Ends a fit from its callback."""


class _Plateau:
    """scikit-learn's rule: stop when over `patience` epochs in a row have not cut the cost by `tolerance`."""

    def __init__(self, tolerance: float, patience: float) -> None:
        self.tolerance, self.patience = tolerance, patience
        self.history, self.lowest, self.stalled = History(), math.inf, 0

    def __call__(self, epoch: Epoch) -> None:
        self.history.epochs.append(epoch)
        self.stalled = self.stalled + 1 if epoch.cost > self.lowest - self.tolerance else 0
        self.lowest = min(self.lowest, epoch.cost)
        if self.stalled > self.patience:
            raise _Converged


class _Estimator(BaseEstimator):
    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate_init: float = 0.001,
        max_iter: int = 200,
        tol: float = 0.0001,
        momentum: float = 0.9,
        dropout: float = 0.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes, self.activation, self.dropout = hidden_layer_sizes, activation, dropout
        self.solver, self.learning_rate_init, self.momentum = solver, learning_rate_init, momentum
        self.alpha, self.batch_size, self.max_iter, self.tol = alpha, batch_size, max_iter, tol
        self.early_stopping, self.validation_fraction = early_stopping, validation_fraction
        self.n_iter_no_change, self.random_state = n_iter_no_change, random_state
        self.n_threads, self.verbose = n_threads, verbose

    @property
    def coefs_(self) -> list[Array]:
        return [layer.weights for layer in self.network_.layers if isinstance(layer, Dense)]

    @property
    def intercepts_(self) -> list[Array]:
        return [layer.biases for layer in self.network_.layers if isinstance(layer, Dense)]

    def _fit(self, x: Array, y: Array, outputs: int, loss: Loss) -> Self:
        rng, validation = check_random_state(self.random_state), None
        network = Network(*self._hidden_layers(), Dense(outputs), loss=loss, seed=rng.randint(2**31 - 1))
        if self.early_stopping:
            held = max(round(len(x) * real("validation_fraction", self.validation_fraction, below=1)), 1)
            check, keep = np.split(rng.permutation(len(x)), [held])
            x, y, validation = x[keep], y[keep], (x[check], y[check])
        batch = USUAL_BATCH if self.batch_size == "auto" else whole("batch_size", self.batch_size)
        patience = whole("n_iter_no_change", self.n_iter_no_change)
        plateau = _Plateau(real("tol", self.tol), math.inf if validation else patience)
        with contextlib.suppress(_Converged):
            network.fit(
                x,
                y,
                optimizer=self._optimizer(min(batch, len(x) or 1)),
                epochs=whole("max_iter", self.max_iter),
                batch_size=batch,
                validation=validation,
                patience=patience if validation else None,
                callback=plateau,
                threads=self.n_threads,
                progress=self.verbose,
            )
        self.network_, self.history_, self.n_iter_ = network, plateau.history, len(plateau.history)
        self.loss_curve_ = [epoch.cost for epoch in self.history_]
        self.loss_ = self.loss_curve_[-1]
        return self

    def _optimizer(self, batch: int) -> Optimizer:
        rate, decay = real("learning_rate_init", self.learning_rate_init), real("alpha", self.alpha) / batch
        if choice("solver", self.solver, ("adam", "sgd")) == "adam":
            return Adam(rate, weight_decay=decay)
        return SGD(rate, weight_decay=decay, momentum=self.momentum)

    def _hidden_layers(self) -> list[Layer]:
        unit = UNITS[choice("activation", self.activation, UNITS)]
        dropout = [Dropout(self.dropout)] if self.dropout else []
        sizes = np.atleast_1d(self.hidden_layer_sizes).tolist()
        return [layer for size in sizes for layer in (Dense(size), *unit, *dropout)]

    def _outputs(self, x: ArrayLike) -> Array:
        check_is_fitted(self)
        samples = validate_data(self, x, dtype=np.float32, reset=False)
        return self.network_.outputs(samples, threads=self.n_threads).astype(float)


class NetworkClassifier(ClassifierMixin, _Estimator):
    """Stands in for `MLPClassifier`. After `fit`, `network_` is the `Network`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, labels = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(labels)
        self.classes_, positions = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the training data holds only one class")
        return self._fit(samples, positions, len(self.classes_), LogLikelihood())

    def predict_proba(self, X: ArrayLike) -> Array:
        return self._outputs(X)

    def predict(self, X: ArrayLike) -> Array:
        positions = self._outputs(X).argmax(1)
        return self.classes_[positions]


class NetworkRegressor(RegressorMixin, _Estimator):
    """Stands in for `MLPRegressor`. After `fit`, `network_` is the `Network`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, values = validate_data(self, X, y, dtype=np.float32, multi_output=True, y_numeric=True)
        return self._fit(samples, values.astype(float), values[0].size, Quadratic())

    def predict(self, X: ArrayLike) -> Array:
        values = self._outputs(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
