"""The same learning as a scikit-learn estimator. It needs the `sklearn` extra."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from thetastream.core.examples import Array, Examples
from thetastream.design.checking import are_numbers
from thetastream.errors import InputError
from thetastream.fitting import fit
from thetastream.model.dataset import Dataset
from thetastream.model.learner import Descent, Learner
from thetastream.model.learning import new_learner
from thetastream.model.modes import MiniBatch, Stochastic
from thetastream.model.options import objective_of
from thetastream.schemas.documents import FAILED
from thetastream.schemas.options import Settings


class GradientDescentRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model learned by gradient descent. The parameters are the options of `train`.

    `alpha` is the learning rate, and not a penalty as elsewhere in scikit-learn.
    """

    _descent: tuple[Descent, Settings] | None  # under way, and the settings that it began with

    def __init__(
        self,
        *,
        method: str = "batch",
        alpha: float | str = "auto",
        iterations: int | None = None,
        tolerance: float | None = None,
        batch_size: int = 32,
        momentum: float = 0.0,
        schedule: str = "constant",
        scale: bool = False,
        shuffle: bool | None = None,
        seed: int = 0,
        intercept: bool = True,
        loss: str = "squared",
        huber_delta: float | str = "auto",
        l1: float = 0.0,
        l2: float = 0.0,
    ) -> None:
        self.method, self.alpha, self.batch_size = method, alpha, batch_size
        self.iterations, self.tolerance = iterations, tolerance
        self.momentum, self.schedule, self.scale = momentum, schedule, scale
        self.shuffle, self.seed = shuffle, seed
        self.intercept, self.loss, self.huber_delta = intercept, loss, huber_delta
        self.l1, self.l2 = l1, l2

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows alone, as `thetastream.fit` does."""
        rows, is_flat = self._checked(X, y, sample_weight, reset=True)
        if not len(rows):
            raise InputError("every sample weight is zero")
        run = fit(rows.X, rows.Y, rows.weights, **self.get_params())
        if run.status in FAILED or run.rejections:
            raise InputError(str(run.rejections[0] if run.rejections else run.message))
        if run.status != "converged" and not self.iterations:
            warnings.warn(str(run.message), ConvergenceWarning, stacklevel=2)
        self._begin(np.array(list(run.theta.values())), is_flat, run.scene().dataset)
        self.n_iter_ = run.iterations
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Go on from the present θ: a step for each row, or each batch under `minibatch`."""
        is_new, settings = not hasattr(self, "coef_"), self._settings()
        rows, is_flat = self._checked(X, y, sample_weight, reset=is_new)
        k, d = rows.Y.shape[1], rows.X.shape[1]
        if is_new:
            self._begin(np.zeros((k, 1 + d)), is_flat, new_learner(settings).dataset)
        if k != len(self._theta):
            raise InputError(f"y has {k} columns, and had {len(self._theta)} before")
        mode = MiniBatch() if self.method == "minibatch" else Stochastic()
        if not self._descent or self._descent[1] != settings:
            thresholds = np.full(k, objective_of(settings).threshold)
            earlier = Learner.on(self._earlier, settings).serving(self._theta, thresholds)
            self._descent = mode.start(earlier), settings
        descent, _ = self._descent[0].learn(rows, mode.rule(settings), objective_of(settings))
        self._descent = None if descent.diverged else (descent, settings)
        if descent.diverged:
            raise InputError(f'alpha {self.alpha} diverged; lower it, or use alpha="auto"')
        self._serve(descent.theta)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _checked(self, X: Any, y: Any, weights: Any, reset: bool) -> tuple[Examples, bool]:
        """The rows that count, and whether `y` was flat."""
        if self.loss == "logistic":
            raise InputError("a regressor takes squared or huber loss; see thetastream.fit")
        form = {"dtype": np.float64, "multi_output": True, "y_numeric": True}
        X, y = validate_data(self, X, y, reset=reset, ensure_all_finite=False, **form)
        if not are_numbers(X):  # the quicker check; scikit-learn's then words the error
            assert_all_finite(X, input_name="X")
        if weights is not None:
            weights = _check_sample_weight(weights, X, dtype=np.float64, ensure_non_negative=True)
        rows = Examples(X, np.asarray(y, float).reshape(len(X), -1), weights)
        return rows if weights is None or weights.all() else rows[weights > 0], y.ndim == 1

    def _settings(self) -> Settings:
        shared = {
            name: value for name, value in vars(self).items() if name in Settings.model_fields
        }
        return Settings.parse(shared)

    def _begin(self, theta: Array, is_flat: bool, earlier: Dataset) -> None:
        self._is_flat, self._earlier = is_flat, replace(earlier)  # without its cached solves
        self._descent = None
        self._serve(theta)

    def _serve(self, theta: Array) -> None:
        self._theta = theta
        rows = theta[0] if self._is_flat else theta.T
        self.intercept_, self.coef_ = rows[0], rows[1:].T
