"""scikit-learn estimators, under XGBoost's names."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import numpy.typing as npt
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import stoker
from stoker.boost import _arrays
from stoker.boost._booster import Booster, ModelFile
from stoker.boost._data import DMatrix
from stoker.boost._training import History, train

__all__ = ["XGBClassifier", "XGBRegressor"]

_NOT_FOR_TRAINING = ("importance_type", "missing", "feature_types")


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """A parameter that is None has XGBoost's default."""

    def __init__(
        self,
        *,
        n_estimators: int | None = 100,
        objective: str | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: float | None = None,
        monotone_constraints: Mapping[str, int] | Sequence[int] | str | None = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        eval_metric: str | Sequence[str] | None = None,
        early_stopping_rounds: int | None = None,
        random_state: Any = None,
        device: str | None = None,
        n_jobs: int | None = None,
        verbosity: int | None = None,
        tree_method: str | None = None,
        booster: str | None = None,
        enable_categorical: bool = True,
        feature_types: Sequence[str] | None = None,
        missing: float | None = None,
        importance_type: str | None = None,
        **aliases: Any,
    ) -> None:
        given = dict(locals())
        for name in self._get_param_names():
            setattr(self, name, given[name])
        if aliases:
            self._aliases = aliases

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), **getattr(self, "_aliases", {})}

    def set_params(self, **params: Any) -> Self:
        """Names are checked by `fit`, which knows XGBoost's aliases."""
        for name, value in params.items():
            if name in self._get_param_names():
                setattr(self, name, value)
            else:
                self._aliases = getattr(self, "_aliases", {}) | {name: value}
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        verbose: bool | int | None = True,
        xgb_model: "_Estimator | Booster | ModelFile | None" = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: int = 10,
    ) -> Self:
        if y is None:
            raise stoker.InvalidArgument(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        data, labels = self._checked(X, reset=True), self._checked_labels(y)
        parameters = self._parameters(labels)
        matrix = self._matrix(data, self._coded(labels), sample_weight)
        sets: list[tuple[Any, str]] = []
        for (its_data, its_labels), weight in zip(
            eval_set or (), sample_weight_eval_set or [None] * len(eval_set or ()), strict=True
        ):
            own = matrix
            if its_data is not X or its_labels is not y or weight is not sample_weight:
                own = self._matrix(
                    self._checked(its_data), self._coded(self._checked_labels(its_labels)), weight
                )
            sets.append((own, f"validation_{len(sets)}"))
        start = xgb_model.get_booster() if isinstance(xgb_model, _Estimator) else xgb_model
        self._booster, self.evals_result_ = self._train(
            parameters,
            matrix,
            evals=sets,
            verbose_eval=verbose,
            xgb_model=start,
            checkpoint=checkpoint,
            checkpoint_every=checkpoint_every,
        )
        self._name_classes()
        return self

    def get_booster(self) -> Booster:
        check_is_fitted(self)
        return self._booster

    def evals_result(self) -> History:
        check_is_fitted(self)
        return self.evals_result_

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        self.get_booster().save_model(fname)

    def load_model(self, fname: ModelFile) -> None:
        self._booster, self.evals_result_ = Booster(model_file=fname), {}
        self.n_features_in_ = self._booster.num_features()
        self.__dict__.pop("feature_names_in_", None)
        if self._booster.feature_names:
            self.feature_names_in_ = np.array(self._booster.feature_names, object)

    @property
    def feature_importances_(self) -> _arrays.Floats:
        scores = np.array(self.get_booster()._model.importance(self.importance_type or "gain"))
        return np.asarray(scores / (scores.sum() or 1), np.float32)

    @property
    def best_iteration(self) -> int:
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        return self.get_booster().best_score

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_booster")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _parameters(self, labels: Any) -> dict[str, Any]:
        own = {name: it for name, it in self.get_params().items() if name not in _NOT_FOR_TRAINING}
        return own | {"n_estimators": 100 if self.n_estimators is None else self.n_estimators}

    def _checked(self, X: Any, reset: bool = False) -> Any:
        is_special = _arrays.is_frame(X) or _arrays.device_of(X) is not None
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_special,
            accept_sparse="csr",
            ensure_all_finite="allow-nan",
        )

    def _checked_labels(self, y: Any) -> Any:
        return column_or_1d(
            check_array(_arrays.on_host(y), ensure_2d=False, dtype=None, input_name="y"), warn=True
        )

    def _coded(self, labels: Any) -> Any:
        return labels

    def _name_classes(self) -> None:
        pass

    def _matrix(self, data: Any, labels: Any, weights: Any) -> Any:
        return DMatrix(
            data, labels, weight=weights, missing=self.missing, feature_types=self.feature_types
        )

    def _train(
        self, parameters: dict[str, Any], matrix: Any, **options: Any
    ) -> tuple[Booster, History]:
        history: History = {}
        return train(parameters, matrix, evals_result=history, **options), history

    def _predict(
        self, X: Any, as_margins: bool, rounds: tuple[int, int] | None, finish: Any = None
    ) -> Any:
        """`finish` maps the results, on the host."""
        booster = self.get_booster()
        booster.set_param("device", self.device or "auto")
        results = booster.predict(
            self._matrix(self._checked(X), None, None),
            as_margins,
            iteration_range=self._rounds(rounds),
        )
        return finish(_arrays.on_host(results)) if finish else results

    def _rounds(self, given: tuple[int, int] | None) -> tuple[int, int]:
        return given or (0, int(self._booster.attr("best_iteration") or -1) + 1)


class XGBRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for a number."""

    def predict(
        self, X: Any, *, output_margin: bool = False, iteration_range: tuple[int, int] | None = None
    ) -> Any:
        return self._predict(X, output_margin, iteration_range)


class XGBClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for classes, whose labels may be of any kind."""

    def predict(
        self, X: Any, *, output_margin: bool = False, iteration_range: tuple[int, int] | None = None
    ) -> Any:
        check_is_fitted(self)
        classes = self.classes_
        finish = (
            None if output_margin else lambda margins: classes[_chances(margins).argmax(axis=1)]
        )
        return self._predict(X, True, iteration_range, finish)

    def predict_proba(self, X: Any, *, iteration_range: tuple[int, int] | None = None) -> Any:
        return self._predict(X, True, iteration_range, _chances)

    def load_model(self, fname: ModelFile) -> None:
        super().load_model(fname)
        model = self._booster._model
        names, are_numbers = model.classes
        self.classes_ = np.array(names) if names else np.arange(max(model.outputs, 2))
        if are_numbers:
            numbers = self.classes_.astype(float)
            self.classes_ = numbers.astype(int) if (numbers % 1 == 0).all() else numbers

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def _distinct(self, labels: Any) -> npt.NDArray[Any]:
        return np.unique(labels)

    def _parameters(self, labels: Any) -> dict[str, Any]:
        self.classes_ = self._distinct(labels)
        check_classification_targets(self.classes_.repeat(2))
        parameters = super()._parameters(labels)
        if self.n_classes_ < 2:
            raise stoker.InvalidArgument(
                "the labels have only one class, so there is nothing to learn"
            )
        objective = self.objective or "binary:logistic"
        if self.n_classes_ > 2 and objective == "binary:logistic":
            objective = "multi:softprob"
        count = {"num_class": self.n_classes_} if objective.startswith("multi:") else {}
        return parameters | count | {"objective": objective}

    def _coded(self, labels: Any) -> Any:
        return _codes(labels, self.classes_)

    def _name_classes(self) -> None:
        if self.classes_.tolist() != list(range(self.n_classes_)):
            self._booster._model.classes = (
                [str(it) for it in self.classes_],
                self.classes_.dtype.kind in "iuf",
            )


def _codes(labels: Any, classes: npt.NDArray[Any]) -> _arrays.Floats:
    labels = np.asarray(labels).ravel()
    codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    if len(strange := labels[classes[codes] != labels]):
        raise stoker.InvalidArgument(f"the label {strange[0]!r} is not among the training data's")
    return np.asarray(codes, np.float32)


def _chances(margins: _arrays.Floats) -> _arrays.Floats:
    if margins.ndim == 1:
        margins = np.stack([np.zeros_like(margins), margins], axis=1)
    powers = np.exp(margins - margins.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
