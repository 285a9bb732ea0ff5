"""What the scikit-learn estimators share."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

import stoker
from stoker.boost import _arrays, _classes, _parameters
from stoker.boost._booster import Booster, ModelFile
from stoker.boost._columns import Types
from stoker.boost._data import DMatrix
from stoker.boost._session import Metric, Objective
from stoker.boost._training import History, train

_NOT_FOR_TRAINING = (
    "importance_type",
    "missing",
    "feature_types",
    "feature_weights",
    "callbacks",
    "n_estimators",
)


class XGBModel(BaseEstimator):  # type: ignore[misc]
    """A parameter that is None has XGBoost's default.

    `objective` may be a function of the labels and the margins that gives gradients and hessians,
    and `eval_metric` may be or hold one of the labels and the predictions that gives a score.
    """

    feature_types: Types
    # For estimators that were pickled before these were parameters.
    callbacks: Sequence[Any] | None = None
    num_parallel_tree: int | None = None
    interaction_constraints: str | Sequence[Sequence[int | str]] | None = None
    feature_weights: Any = None
    sampling_method: str | None = None
    multi_strategy: str | None = None
    validate_parameters: bool | None = None

    def __init__(
        self,
        *,
        n_estimators: int | None = 100,
        objective: str | Callable[..., tuple[Any, Any]] | None = None,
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
        eval_metric: str | Callable[..., float] | Sequence[Any] | None = None,
        early_stopping_rounds: int | None = None,
        random_state: Any = None,
        device: str | None = None,
        n_jobs: int | None = None,
        verbosity: int | None = None,
        tree_method: str | None = None,
        booster: str | None = None,
        enable_categorical: bool = True,
        feature_types: Types = None,
        missing: float | None = None,
        importance_type: str | None = None,
        num_parallel_tree: int | None = None,
        callbacks: Sequence[Any] | None = None,
        interaction_constraints: str | Sequence[Sequence[int | str]] | None = None,
        feature_weights: Any = None,
        sampling_method: str | None = None,
        multi_strategy: str | None = None,
        validate_parameters: bool | None = None,
        **aliases: Any,
    ) -> None:
        given = dict(locals())
        for name in self._get_param_names():
            setattr(self, name, given[name])
        if aliases:
            self._aliases = aliases

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's arguments, as scikit-learn asks for them."""
        return {**super().get_params(deep), **getattr(self, "_aliases", {})}

    def get_xgb_params(self) -> dict[str, Any]:
        """Those that `train` takes."""
        own = {name: it for name, it in self.get_params().items() if name not in _NOT_FOR_TRAINING}
        objective = None if callable(self.objective) else self.objective
        names = [it for it in self._metrics() if not callable(it)]
        seed = _parameters.drawn(self.random_state)
        return own | {"objective": objective, "eval_metric": names or None, "random_state": seed}

    def get_num_boosting_rounds(self) -> int:
        """The number of rounds that `fit` trains."""
        return 100 if self.n_estimators is None else int(self.n_estimators)

    def set_params(self, **params: Any) -> Self:
        """A fitted booster gets them too. It is `fit` that refuses a bad name or value."""
        for name, value in params.items():
            if name in self._get_param_names():
                setattr(self, name, value)
                # An estimator from an older pickle may hold this parameter as an alias.
                getattr(self, "_aliases", {}).pop(name, None)
            else:
                self._aliases = getattr(self, "_aliases", {}) | {name: value}
        if self.__sklearn_is_fitted__():
            self._pass_to_booster(params.keys() - {"objective", *_NOT_FOR_TRAINING})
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
        xgb_model: "XGBModel | Booster | ModelFile | None" = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: int = 10,
        base_margin: Any = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Self:
        """Trains on `X` and `y`, and returns the estimator."""
        return self._fit(
            X,
            y,
            [{}] * (1 + len(eval_set or ())),
            sample_weight=sample_weight,
            eval_set=eval_set,
            sample_weight_eval_set=sample_weight_eval_set,
            verbose=verbose,
            xgb_model=xgb_model,
            checkpoint=checkpoint,
            checkpoint_every=checkpoint_every,
            base_margin=base_margin,
            base_margin_eval_set=base_margin_eval_set,
            feature_weights=feature_weights,
        )

    def _fit(
        self,
        X: Any,
        y: Any,
        queries: Sequence[Mapping[str, Any]],
        *,
        sample_weight: Any = None,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        verbose: bool | int | None = True,
        xgb_model: "XGBModel | Booster | ModelFile | None" = None,
        base_margin: Any = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
        **checkpointing: Any,
    ) -> Self:
        """`queries` has further arguments for the matrix of the training data, and of each set."""
        if y is None:
            raise stoker.InvalidArgument(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        start = xgb_model.get_booster() if isinstance(xgb_model, XGBModel) else xgb_model
        if start is not None and not isinstance(start, Booster):
            start = Booster(model_file=start)
        labels = self._checked_labels(y)
        classes = self._find_classes(labels, start, getattr(xgb_model, "classes_", None))

        def matrix_of(data: Any, its_labels: Any, info: dict[str, Any]) -> Any:
            data, names = self._checked(data)
            return self._matrix(data, self._coded(its_labels, classes), names, **info)

        pairs = list(eval_set or ())
        weights = self._for_each_set(sample_weight_eval_set, len(pairs), "sample_weight_eval_set")
        margins = self._for_each_set(base_margin_eval_set, len(pairs), "base_margin_eval_set")
        infos = [
            {"weight": weight, "base_margin": margin, **own}
            for weight, margin, own in zip(
                [sample_weight, *weights], [base_margin, *margins], queries, strict=True
            )
        ]
        feature_weights = self.feature_weights if feature_weights is None else feature_weights
        of_columns = {"feature_weights": feature_weights, "feature_types": self.feature_types}
        matrix = matrix_of(X, labels, infos[0] | of_columns)
        sets: list[tuple[Any, str]] = []
        for (its_data, its_labels), info in zip(pairs, infos[1:], strict=True):
            has_same_info = all(it is infos[0].get(name) for name, it in info.items())
            own = matrix
            if its_data is not X or its_labels is not y or not has_same_info:
                own = matrix_of(its_data, self._checked_labels(its_labels), info)
            sets.append((own, f"validation_{len(sets)}"))
        booster, history = self._train(
            {"n_estimators": self.get_num_boosting_rounds()} | self._parameters(classes, start),
            matrix,
            evals=sets,
            verbose_eval=verbose,
            xgb_model=start,
            obj=self._own_objective(),
            custom_metric=self._own_metric(),
            callbacks=self.callbacks,
            **checkpointing,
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
        how = iteration_range, validate_features, base_margin
        return self._predict(X, *how, output_margin=output_margin)

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> Any:
        """Each row's leaf in each tree."""
        return self._predict(X, iteration_range, True, None, pred_leaf=True)

    def get_booster(self) -> Booster:
        """The Booster that `fit` trained."""
        check_is_fitted(self)
        return self._booster

    def evals_result(self) -> History:
        """Each round's metrics on the sets of `eval_set`."""
        check_is_fitted(self)
        return self.evals_result_

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Writes the model in XGBoost's JSON, or in its UBJSON if the name ends in `.ubj`."""
        self.get_booster().save_model(fname)

    def load_model(self, fname: ModelFile) -> None:
        """Takes the model of a file, in place of a `fit`."""
        booster = Booster(model_file=fname)
        self._adopt(booster, {})
        if self.feature_types is None and any(
            it.type == "c" and not it.categories for it in booster._features
        ):
            # Nothing else tells a later fit that these columns of an array are codes.
            self.feature_types = booster.feature_types

    @property
    def feature_importances_(self) -> _arrays.Floats:
        scores = np.array(self.get_booster()._model.importance(self.importance_type or "gain"))
        return np.asarray(scores / (scores.sum() or 1), np.float32)

    @property
    def coef_(self) -> NoReturn:
        """scikit-learn and shap probe for it, so the error must be that of a missing attribute."""
        raise AttributeError(
            "coef_ belongs to the linear booster, gblinear, which is not supported"
        )

    @property
    def intercept_(self) -> _arrays.Floats:
        """The classes' are already in the leaves of their first trees."""
        model = self.get_booster()._model
        return np.array(model.folded_scores or model.base_scores, np.float32)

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

    def _pass_to_booster(self, names: set[str]) -> None:
        values = self.get_params() | {"device": self.device or "auto"}
        values["eval_metric"] = [it for it in self._metrics() if not callable(it)] or None
        # Drawing a seed from a generator here would change the next fit.
        for name in sorted(names - {"random_state"}):
            with contextlib.suppress(stoker.InvalidArgument):
                self._booster.set_param(name, values[name])

    def _adopt(self, booster: Booster, history: History) -> None:
        self._booster, self.evals_result_ = booster, history
        self.n_features_in_ = booster.num_features()
        self.__dict__.pop("feature_names_in_", None)
        if booster.feature_names:
            self.feature_names_in_ = np.array(booster.feature_names, object)

    def _parameters(self, classes: Any, start: Booster | None) -> dict[str, Any]:
        return self.get_xgb_params()

    @staticmethod
    def _for_each_set(values: Sequence[Any] | None, count: int, name: str) -> list[Any]:
        given = [] if values is None else list(values)
        if len(given) != count and any(it is not None for it in given):
            raise stoker.InvalidArgument(f"{name} needs an entry for each set")
        return given if len(given) == count else [None] * count

    def _metrics(self) -> list[Any]:
        given = self.eval_metric
        return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]

    def _own_objective(self) -> Objective | None:
        if not callable(function := self.objective):
            return None
        return lambda margins, matrix: function(matrix.get_label(), margins, **_weighing(matrix))

    def _own_metric(self) -> Metric | None:
        if not (functions := [it for it in self._metrics() if callable(it)]):
            return None
        return lambda predictions, matrix: [
            (getattr(it, "__name__", "metric"), self._score_of(it, predictions, matrix))
            for it in functions
        ]

    def _score_of(self, metric: Callable[..., float], predictions: Any, matrix: DMatrix) -> float:
        return metric(matrix.get_label(), predictions, **_weighing(matrix))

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
        if labels.dtype == object:
            labels = _classes.of_one_type(labels)
        checked = check_array(labels, ensure_2d=False, dtype=None, input_name="y")
        has_targets = checked.ndim == 2 and checked.shape[1] > 1
        return checked if has_targets else column_or_1d(checked, warn=True)

    def _find_classes(self, labels: Any, start: Booster | None, known: Any) -> Any:
        return None

    def _coded(self, labels: Any, classes: Any) -> Any:
        return labels

    def _options(self, names: list[str] | None) -> dict[str, Any]:
        """Of any matrix. Only one that trains needs types, as a model has its own."""
        return {"missing": self.missing, "feature_names": names}

    def _matrix(self, data: Any, labels: Any, names: list[str] | None, **info: Any) -> Any:
        return DMatrix(data, labels, **info, **self._options(names))

    def _train(
        self, parameters: dict[str, Any], matrix: Any, **options: Any
    ) -> tuple[Booster, History]:
        history: History = {}
        return train(parameters, matrix, evals_result=history, **options), history

    def _predict(
        self,
        X: Any,
        rounds: tuple[int, int] | None,
        by_name: bool,
        base_margin: Any,
        finish: Any = None,
        **flags: bool,
    ) -> Any:
        """`flags` are those of `Booster.predict`, and `finish` maps its results, on the host."""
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
            rounds = 0, self._best_rounds() or 0
        return self._run(data, names, base_margin, flags | {"iteration_range": rounds}, finish)

    def _best_rounds(self) -> int | None:
        best = self.get_booster().attr("best_iteration")
        return None if best is None else int(best) + 1

    def _run(
        self, data: Any, names: list[str] | None, base_margin: Any, how: dict[str, Any], finish: Any
    ) -> Any:
        results = self._booster.predict(
            self._matrix(data, None, names, base_margin=base_margin), **how
        )
        return finish(_arrays.on_host(results)) if finish else results


def _weighing(matrix: DMatrix) -> dict[str, Any]:
    """A user's function need take weights only if there are some."""
    return {"sample_weight": matrix.get_weight()} if len(matrix.get_weight()) else {}
