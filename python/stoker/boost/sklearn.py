"""scikit-learn estimators, under XGBoost's names."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

import stoker
from stoker.boost import _arrays, _classes, _parameters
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
        base_margin: Any = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Self:
        _refuse(
            base_margin=base_margin,
            base_margin_eval_set=base_margin_eval_set,
            feature_weights=feature_weights,
        )
        if y is None:
            raise stoker.InvalidArgument(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        start = xgb_model.get_booster() if isinstance(xgb_model, _Estimator) else xgb_model
        if start is not None and not isinstance(start, Booster):
            start = Booster(model_file=start)
        labels = self._checked_labels(y)
        classes = self._find_classes(labels, start, getattr(xgb_model, "classes_", None))

        def matrix_of(data: Any, its_labels: Any, weights: Any) -> Any:
            data, names = self._checked(data)
            return self._matrix(data, self._coded(its_labels, classes), weights, names)

        matrix, pairs = matrix_of(X, labels, sample_weight), list(eval_set or ())
        weights = [None] * len(pairs) if sample_weight_eval_set is None else sample_weight_eval_set
        if len(weights) not in (0, len(pairs)):
            raise stoker.InvalidArgument("sample_weight_eval_set needs an entry for each set")
        sets: list[tuple[Any, str]] = []
        for (its_data, its_labels), weight in itertools.zip_longest(pairs, weights):
            own = matrix
            if its_data is not X or its_labels is not y or weight is not sample_weight:
                own = matrix_of(its_data, self._checked_labels(its_labels), weight)
            sets.append((own, f"validation_{len(sets)}"))
        booster, history = self._train(
            self._parameters(classes, start),
            matrix,
            evals=sets,
            verbose_eval=verbose,
            xgb_model=start,
            checkpoint=checkpoint,
            checkpoint_every=checkpoint_every,
        )
        # Nothing has changed so far, so a fit that fails leaves the last one whole.
        self._adopt(booster, history)
        if _arrays.is_frame(X) and not all(isinstance(name, str) for name in X.columns):
            # To scikit-learn, only text is a name.
            self.__dict__.pop("feature_names_in_", None)
        if classes is not None:
            self.classes_ = classes
            _classes.name_classes(booster._model, classes)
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
        self._adopt(Booster(model_file=fname), {})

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

    def _adopt(self, booster: Booster, history: History) -> None:
        self._booster, self.evals_result_ = booster, history
        self.n_features_in_ = booster.num_features()
        self.__dict__.pop("feature_names_in_", None)
        if booster.feature_names:
            self.feature_names_in_ = np.array(booster.feature_names, object)

    def _parameters(self, classes: Any, start: Booster | None) -> dict[str, Any]:
        own = {name: it for name, it in self.get_params().items() if name not in _NOT_FOR_TRAINING}
        return own | {"n_estimators": 100 if self.n_estimators is None else self.n_estimators}

    def _checked(self, X: Any) -> tuple[Any, list[str] | None]:
        """The data and its names. Values are left to DMatrix, so that all it takes is taken."""
        if isinstance(X, DMatrix):
            raise stoker.InvalidArgument("an estimator takes the data itself, and not a DMatrix")
        data, names = _arrays.as_table(X)
        if isinstance(data, np.ndarray) and (
            data.ndim != 2 or not data.shape[1] or data.dtype.kind == "c"
        ):
            # scikit-learn has its own words for these faults.
            check_array(data, dtype=None, estimator=self, input_name="X")
        return data, names

    def _width(self, data: Any) -> int:
        return int(data.shape[1])

    def _checked_labels(self, y: Any) -> Any:
        if np.ma.is_masked(y):
            raise stoker.InvalidArgument("some labels are masked; leave their rows out")
        labels = y if _arrays.is_sparse(y) else np.asarray(_arrays.on_host(_arrays.collected(y)))
        if labels.ndim == 2 and labels.shape[1] > 1:
            raise stoker.InvalidArgument(
                f"y has the shape {labels.shape}, but several targets are not supported"
            )
        if labels.dtype == object:
            labels = _classes.of_one_type(labels)
        checked = check_array(labels, ensure_2d=False, dtype=None, input_name="y")
        return column_or_1d(checked, warn=True)

    def _find_classes(self, labels: Any, start: Booster | None, known: Any) -> Any:
        return None

    def _coded(self, labels: Any, classes: Any) -> Any:
        return labels

    def _options(self, names: list[str] | None) -> dict[str, Any]:
        return {
            "missing": self.missing,
            "feature_names": names,
            "feature_types": self.feature_types,
        }

    def _matrix(self, data: Any, labels: Any, weights: Any, names: list[str] | None) -> Any:
        return DMatrix(data, labels, weight=weights, **self._options(names))

    def _train(
        self, parameters: dict[str, Any], matrix: Any, **options: Any
    ) -> tuple[Booster, History]:
        history: History = {}
        return train(parameters, matrix, evals_result=history, **options), history

    def _predict(
        self,
        X: Any,
        as_margins: bool,
        rounds: tuple[int, int] | None,
        by_name: bool,
        finish: Any = None,
    ) -> Any:
        """`finish` maps the results, on the host."""
        booster = self.get_booster()
        booster.set_param("device", self.device or "auto")
        data, names = self._checked(X)
        if not (by_name and names and booster.feature_names):
            names = booster.feature_names if names else None
            if len(data.shape) == 2 and self._width(data) != self.n_features_in_:
                raise stoker.InvalidArgument(
                    f"X has {self._width(data)} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input"
                )
        if rounds is None or len(rounds) == 0:
            rounds = 0, int(booster.attr("best_iteration") or -1) + 1
        return self._run(data, names, as_margins, rounds, finish)

    def _run(
        self,
        data: Any,
        names: list[str] | None,
        as_margins: bool,
        rounds: tuple[int, int],
        finish: Any,
    ) -> Any:
        matrix = self._matrix(data, None, None, names)
        results = self._booster.predict(matrix, as_margins, iteration_range=rounds)
        return finish(_arrays.on_host(results)) if finish else results


class XGBRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for a number."""

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        iteration_range: tuple[int, int] | None = None,
        validate_features: bool = True,
        base_margin: Any = None,
    ) -> Any:
        """Columns go by their names, or without `validate_features` by their places."""
        _refuse(base_margin=base_margin)
        return self._predict(X, output_margin, iteration_range, validate_features)


class XGBClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for classes, whose labels may be of any kind."""

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        iteration_range: tuple[int, int] | None = None,
        validate_features: bool = True,
        base_margin: Any = None,
    ) -> Any:
        """Columns go by their names, or without `validate_features` by their places."""
        _refuse(base_margin=base_margin)
        if output_margin:
            return self._predict(X, True, iteration_range, validate_features)
        as_margins, chances = self._way_to_chances()
        classes = self.classes_

        def likeliest(results: _arrays.Floats) -> Any:
            return classes[chances(results).argmax(axis=1)]

        return self._predict(X, as_margins, iteration_range, validate_features, likeliest)

    def predict_proba(
        self,
        X: Any,
        *,
        iteration_range: tuple[int, int] | None = None,
        validate_features: bool = True,
        base_margin: Any = None,
    ) -> Any:
        _refuse(base_margin=base_margin)
        as_margins, chances = self._way_to_chances()
        return self._predict(X, as_margins, iteration_range, validate_features, chances)

    def load_model(self, fname: ModelFile) -> None:
        super().load_model(fname)
        self.classes_ = _classes.classes_of(self._booster._model)

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def _way_to_chances(self) -> tuple[bool, Callable[[_arrays.Floats], _arrays.Floats]]:
        """Whether to start from margins, and what to do with the results."""
        objective = self.get_booster()._model.objective
        if objective.startswith("multi:") or objective.endswith(":logistic"):
            return True, _classes.chances_of
        # As in XGBoost, any other objective's prediction is the second class's chance.
        return False, lambda values: np.stack([1 - values, values], axis=1)

    def _distinct(self, labels: Any) -> _classes.Classes:
        return np.unique(labels)

    def _find_classes(self, labels: Any, start: Booster | None, known: Any) -> Any:
        """`known` are those of the estimator that `start` is from."""
        found = self._distinct(labels)
        check_classification_targets(found.repeat(2))
        if start is None or not start._model.outputs:
            return _classes.new_classes(found, max(int(self.get_params().get("num_class") or 2), 2))
        if known is not None:
            return known
        kept = _classes.classes_of(start._model)
        # A model that was trained on codes takes names for them, if it is given all.
        is_unnamed = not start._model.classes[0] and found.dtype.kind in "OUS"
        is_all = len(found) == len(kept)
        return found if is_all and (is_unnamed or np.array_equal(found, kept)) else kept

    def _parameters(self, classes: Any, start: Booster | None) -> dict[str, Any]:
        objective = self.objective or "binary:logistic"
        if start is not None and start._model.outputs and self.objective is None:
            objective = start._model.objective
        # An objective that is not supported must not be replaced in silence.
        _parameters.parse({"objective": objective})
        if len(classes) > 2 and not objective.startswith("multi:"):
            objective = "multi:softprob"
        count = {"num_class": len(classes)} if objective.startswith("multi:") else {}
        return super()._parameters(classes, start) | count | {"objective": objective}

    def _coded(self, labels: Any, classes: Any) -> Any:
        return _classes.codes_of(labels, classes)


def _refuse(**arguments: Any) -> None:
    """These are XGBoost's, and are taken only if they ask for nothing."""
    for name, value in arguments.items():
        if any(it is not None for it in (value if isinstance(value, list | tuple) else [value])):
            raise stoker.InvalidArgument(f"the argument '{name}' is not supported")
