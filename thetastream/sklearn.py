"""The same learning as a scikit-learn estimator. It needs the `sklearn` extra."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from thetastream.core.examples import Array, Examples
from thetastream.design.checking import are_numbers
from thetastream.errors import InputError
from thetastream.fitting import FitOptions, fit, no_rows
from thetastream.ingest.frames import as_frame, as_rows, coded_columns, gather, target_names
from thetastream.ingest.rows import Rows
from thetastream.model.commands import run_training
from thetastream.model.dataset import Dataset
from thetastream.model.learner import Descent, Learner
from thetastream.model.learning import new_learner
from thetastream.model.modes import MiniBatch, Stochastic
from thetastream.model.options import objective_of
from thetastream.model.report import describe
from thetastream.model.state import Model
from thetastream.model.stored import codec
from thetastream.model.training import needs_rows
from thetastream.schemas.documents import FAILED, Reply, Snapshot
from thetastream.schemas.options import DataOptions, ObjectiveOptions, Settings
from thetastream.serving.predictor import Predictor

_MEANING = {*ObjectiveOptions.model_fields, *DataOptions.model_fields}
_CHANGED = "partial_fit cannot go on, as the parameters or the targets have changed; call fit"


class GradientDescentRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model learned by gradient descent. The parameters are the options of `train`.

    `alpha` is the learning rate, and not a penalty as elsewhere in scikit-learn. With `terms`,
    X may be a data frame with text and times, and the formula calls the target `y`.
    """

    _descent: tuple[Descent, Settings] | None  # under way, and the settings that it began with
    _served: Snapshot | None = None  # if it has terms
    _stored: codec.Parts | None = None  # what it has learned by them, in a form that pickles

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
        terms: str | None = None,
        time: str | list[str] | None = None,
        timezone: str | None = None,
        date_order: str | None = None,
        horizon: int | str | None = None,
    ) -> None:
        self.method, self.alpha, self.batch_size = method, alpha, batch_size
        self.iterations, self.tolerance = iterations, tolerance
        self.momentum, self.schedule, self.scale = momentum, schedule, scale
        self.shuffle, self.seed = shuffle, seed
        self.intercept, self.loss, self.huber_delta = intercept, loss, huber_delta
        self.l1, self.l2 = l1, l2
        self.terms, self.time, self.timezone = terms, time, timezone
        self.date_order, self.horizon = date_order, horizon

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows alone, as `thetastream.fit` does."""
        if self.terms:
            return self._learn_terms(X, y, sample_weight, earlier=None, is_all=True)
        rows, is_flat = self._checked(X, y, sample_weight, reset=True)
        if not len(rows):
            raise InputError("every sample weight is zero")
        run = fit(rows.X, rows.Y, rows.weights, **self._given())
        if run.rejections:
            raise InputError(str(run.rejections[0]))
        self._check_outcome(run)
        self._begin(np.array(list(run.theta.values())), is_flat, run.scene().dataset)
        self.n_iter_ = run.iterations
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Go on from the present θ: a step for each row, or each batch under `minibatch`.

        With `terms` it gives what `fit` would, were that given all the rows so far.
        """
        is_new = not (hasattr(self, "coef_") or self._stored)
        if not is_new and bool(self.terms) != bool(self._stored):
            raise InputError(_CHANGED)
        if self.terms:
            return self._learn_terms(X, y, sample_weight, earlier=self._stored, is_all=False)
        settings = self._settings()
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
        check_is_fitted(self, "coef_")
        if self._served:
            predictions = Predictor(self._served).predict(self._validated(X, reset=False))
            return predictions.reshape(-1, *np.shape(self.intercept_))
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _learn_terms(
        self, X: Any, y: Any, weights: Any, earlier: codec.Parts | None, is_all: bool
    ) -> Self:
        """As in `thetastream.fit`, a model in manual mode is given the rows, and then trained."""
        rows, options, is_flat = self._rows_for_terms(X, y, weights, reset=not earlier)
        if not is_all and needs_rows(options):
            raise InputError(
                'with terms, partial_fit needs squared loss and method="batch" or "exact", '
                "since it keeps only a summary of the rows; call fit instead"
            )
        settings = Settings.parse({"mode": "manual", **options.model_dump(include=_MEANING)})
        model = codec.load("fit", earlier) if earlier else Model("fit", new_learner(settings))
        if model.settings != settings:
            raise InputError(_CHANGED)
        model, _ = model.learning(rows)
        if refused := model.learner.dataset.refused.reasons:
            raise InputError(str(refused[0].example))
        if model.learner.dataset.rows:
            reply, found = run_training(model, options, [rows], lambda progress: True)
            self._check_outcome(reply)
            served = describe(model, found)
            self._served, self._is_flat, self.n_iter_ = served, is_flat, reply.iterations
            self._serve(np.array(list(served.theta.values())))
            self.terms_, self.coef_names_ = served.terms, served.features
        elif is_all:  # while a first few rows may all be waiting for their lags
            raise InputError(no_rows(describe(model), []))
        self._stored = codec.dump(model)
        return self

    def _rows_for_terms(
        self, X: Any, y: Any, weights: Any, reset: bool
    ) -> tuple[Rows, FitOptions, bool]:
        """Also the options that go with them, and whether `y` was flat."""
        self._check_loss()
        X, y = self._validated(X, y=y, reset=reset, multi_output=True)
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        weights = None if weights is None else _check_sample_weight(weights, y)
        targets = target_names(y, X) or ["y"]
        own = {"targets": targets, "categorical": coded_columns(X)}
        rows = as_rows(gather(X, y, weights, targets=targets))
        return rows, FitOptions.parse(self._given() | own), y.ndim == 1

    def _validated(self, X: Any, **how: Any) -> Any:
        """A frame keeps its text and times."""
        is_frame = hasattr(X := as_frame(X), "columns")
        return validate_data(self, X, skip_check_array=is_frame, dtype=np.float64, **how)

    def _check_outcome(self, reply: Reply) -> None:
        if reply.status in FAILED:
            raise InputError(str(reply.message))
        if reply.status != "converged" and not self.iterations:
            warnings.warn(str(reply.message), ConvergenceWarning, stacklevel=3)

    def _check_loss(self) -> None:
        if self.loss == "logistic":
            raise InputError("a regressor takes squared or huber loss; see thetastream.fit")

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if value is not None}

    def _checked(self, X: Any, y: Any, weights: Any, reset: bool) -> tuple[Examples, bool]:
        """The rows that count, and whether `y` was flat."""
        self._check_loss()
        if self.time:
            raise InputError('time is for the calendar and lags: give terms too, such as "auto"')
        form = {"dtype": np.float64, "multi_output": True, "y_numeric": True}
        X, y = validate_data(self, X, y, reset=reset, ensure_all_finite=False, **form)
        if not are_numbers(X):  # the quicker check; scikit-learn's then words the error
            assert_all_finite(X, input_name="X")
        if weights is not None:
            weights = _check_sample_weight(weights, X, dtype=np.float64, ensure_non_negative=True)
        rows = Examples(X, np.asarray(y, float).reshape(len(X), -1), weights)
        return rows if weights is None or weights.all() else rows[weights > 0], y.ndim == 1

    def _settings(self) -> Settings:
        return Settings.parse(
            {k: v for k, v in self._given().items() if k in Settings.model_fields}
        )

    def _begin(self, theta: Array, is_flat: bool, earlier: Dataset) -> None:
        self._is_flat, self._earlier = is_flat, replace(earlier)  # without its cached solves
        self._descent, self._served, self._stored = None, None, None
        self._serve(theta)

    def _serve(self, theta: Array) -> None:
        self._theta = theta
        rows = theta[0] if self._is_flat else theta.T
        self.intercept_, self.coef_ = rows[0], rows[1:].T
