"""scikit-learn estimators, under XGBoost's names."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

import stoker
from stoker.boost import _arrays, _classes, _parameters
from stoker.boost._booster import Booster, ModelFile
from stoker.boost._data import DMatrix
from stoker.boost._estimator import XGBModel

__all__ = [
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]


class XGBRegressor(RegressorMixin, XGBModel):  # type: ignore[misc]
    """Gradient-boosted trees for one number or several."""


class XGBClassifier(ClassifierMixin, XGBModel):  # type: ignore[misc]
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
        how = iteration_range, validate_features, base_margin
        if output_margin:
            return self._predict(X, *how, output_margin=True)
        as_margins, chances = self._way_to_chances()
        classes, has_targets = self.classes_, self._has_targets()

        def likeliest(results: _arrays.Floats) -> Any:
            if has_targets:
                return (chances(results) > 0.5).astype(int)
            return classes[chances(results).argmax(axis=1)]

        return self._predict(X, *how, likeliest, output_margin=as_margins)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> Any:
        """Each row's probability of each class."""
        as_margins, chances = self._way_to_chances()
        how = iteration_range, validate_features, base_margin
        return self._predict(X, *how, chances, output_margin=as_margins)

    def load_model(self, fname: ModelFile) -> None:
        super().load_model(fname)
        self.classes_ = _classes.classes_of(self._booster._model)

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def _has_targets(self) -> bool:
        """Whether each row has several labels of 0 or 1."""
        model = self.get_booster()._model
        return model.outputs > 1 and not model.objective.startswith("multi:")

    def _way_to_chances(self) -> tuple[bool, Callable[[_arrays.Floats], _arrays.Floats]]:
        """Whether to start from margins, and what to do with the results."""
        objective = self.get_booster()._model.objective
        if self._has_targets():
            return False, np.asarray
        if objective.startswith("multi:") or objective.endswith((":logistic", ":logitraw")):
            return True, _classes.chances_of
        # As in XGBoost, any other objective's prediction is the second class's chance.
        return False, lambda values: np.stack([1 - values, values], axis=1)

    def _distinct(self, labels: Any) -> _classes.Classes:
        return np.unique(labels)

    def _find_classes(self, labels: Any, start: Booster | None, known: Any) -> Any:
        """`known` are those of the estimator that `start` is from."""
        if labels.ndim == 2 and labels.shape[1] > 1:
            return np.arange(2)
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
        named = None if callable(self.objective) else self.objective
        objective = named or "binary:logistic"
        if start is not None and start._model.outputs and named is None:
            objective = start._model.objective
        # An objective that is not supported must not be replaced in silence.
        _parameters.parse({"objective": objective})
        if objective.startswith(("rank:", "survival:")):
            raise stoker.InvalidArgument(f"a classifier cannot have the objective {objective}")
        if len(classes) > 2 and not objective.startswith("multi:"):
            objective = "multi:softprob"
        count = {"num_class": len(classes)} if objective.startswith("multi:") else {}
        return super()._parameters(classes, start) | count | {"objective": objective}

    def _coded(self, labels: Any, classes: Any) -> Any:
        has_targets = labels.ndim == 2 and labels.shape[1] > 1
        return labels if has_targets else _classes.codes_of(labels, classes)


class XGBRanker(XGBModel):
    """Gradient-boosted trees that order each query's rows. `qid` may be a frame's column."""

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        eval_group: Sequence[Any] | None = None,
        eval_qid: Sequence[Any] | None = None,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        verbose: bool | int | None = True,
        **options: Any,
    ) -> Self:
        """The other options are XGBModel's. A weight is a query's, and not a row's."""

        def queries(data: Any, sizes: Any, ids: Any) -> dict[str, Any]:
            ids = data["qid"] if ids is None and sizes is None and _has_qid(data) else ids
            if sizes is None and ids is None:
                raise stoker.InvalidArgument("ranking needs a group or a qid for each table")
            return {"qid": ids} if sizes is None else {"group": sizes, "qid": ids}

        sets = list(eval_set or ())
        each = [
            self._for_each_set(values, len(sets), name)
            for name, values in (("eval_group", eval_group), ("eval_qid", eval_qid))
        ]
        of_sets = [queries(data, *own) for (data, _), *own in zip(sets, *each, strict=True)]
        every = [queries(X, group, qid), *of_sets]
        return self._fit(X, y, every, eval_set=sets, verbose=verbose, **options)

    def score(self, X: Any, y: Any) -> float:
        """By the last metric. `X` must have a column `qid`."""
        if not _has_qid(X):
            raise stoker.InvalidArgument("score needs a frame with a column 'qid'")
        data, names = self._checked(X)
        matrix = DMatrix(data, y, qid=X["qid"], **self._options(names))
        booster = self.get_booster()[: self._best_rounds()]
        return list(booster._scores(matrix, self._own_metric(), False).values())[-1]

    def _checked(self, X: Any) -> tuple[Any, list[str] | None]:
        return super()._checked(X.drop(columns="qid") if _has_qid(X) else X)

    def _parameters(self, classes: Any, start: Booster | None) -> dict[str, Any]:
        if callable(self.objective):
            raise stoker.InvalidArgument("a function as a ranker's 'objective' is not supported")
        return super()._parameters(classes, start) | {"objective": self.objective or "rank:ndcg"}

    def _score_of(self, metric: Callable[..., float], predictions: Any, matrix: DMatrix) -> float:
        """The mean over the queries."""
        starts = matrix.get_uint_info("group_ptr")[1:-1]
        queries = zip(
            np.split(matrix.get_label(), starts), np.split(predictions, starts), strict=True
        )
        scores = [metric(labels, own) if len(own) > 1 else 1 for labels, own in queries]
        weights = matrix.get_weight()
        return float(np.average(scores, weights=weights if len(weights) else None))


class _Forest(XGBModel):
    """One round, of `n_estimators` trees side by side."""

    def get_num_boosting_rounds(self) -> int:
        return 1

    def _parameters(self, classes: Any, start: Booster | None) -> dict[str, Any]:
        if self.early_stopping_rounds or self.callbacks:
            raise stoker.InvalidArgument(
                "a forest has one round, so no early stopping or callbacks"
            )
        usual = {"learning_rate": 1, "subsample": 0.8, "colsample_bynode": 0.8, "reg_lambda": 1e-5}
        given = {k: v for k, v in super()._parameters(classes, start).items() if v is not None}
        return usual | given | {"num_parallel_tree": super().get_num_boosting_rounds()}


class XGBRFRegressor(_Forest, XGBRegressor):
    """A random forest for a number."""


class XGBRFClassifier(_Forest, XGBClassifier):
    """A random forest for classes."""


def _has_qid(data: Any) -> bool:
    return hasattr(data, "iloc") and "qid" in getattr(data, "columns", ())
