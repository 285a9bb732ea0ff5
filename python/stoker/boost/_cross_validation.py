from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

import stoker
from stoker.boost import _parameters
from stoker.boost._booster import Booster
from stoker.boost._data import DMatrix
from stoker.boost._session import Metric, Objective
from stoker.boost._training import OwnCode
from stoker.boost.callback import EarlyStopping, EvaluationMonitor

Rows = npt.NDArray[np.intp]
Preparation = Callable[[DMatrix, DMatrix, dict[str, Any]], tuple[DMatrix, DMatrix, dict[str, Any]]]


class Fold:
    def __init__(self, dtrain: DMatrix, dtest: DMatrix, parameters: _parameters.Given) -> None:
        self.dtrain, self.dtest, self.bst = dtrain, dtest, Booster(parameters)


class Folds:
    """What a callback gets as the model."""

    def __init__(self, cvfolds: list[Fold]) -> None:
        self.cvfolds = cvfolds

    def set_param(self, params: Any, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    def set_attr(self, **attributes: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**attributes)

    def attr(self, key: str) -> str | None:
        return self.cvfolds[0].bst.attr(key)

    def num_boosted_rounds(self) -> int:
        return self.cvfolds[0].bst.num_boosted_rounds()

    @property
    def best_iteration(self) -> int:
        return self.cvfolds[0].bst.best_iteration

    @property
    def best_score(self) -> float:
        return self.cvfolds[0].bst.best_score


def cv(
    params: _parameters.Given,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    *,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Sequence[str] = (),
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Preparation | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[Any] | None = None,
    shuffle: bool = True,
    custom_metric: Metric | None = None,
) -> Any:
    """Each round's mean and standard deviation over the folds, up to the best if it stops early.

    `folds` is a splitter of scikit-learn's, or pairs of the training and the test rows. Otherwise
    the rows are dealt out, and a query's stay together. All the folds are on the device at once.
    """
    pairs = _parameters.as_text(params)
    if metrics:
        pairs = [it for it in pairs if it[0] != "eval_metric"]
        pairs += _parameters.as_text({"eval_metric": metrics})
    every = list(OwnCode(obj, custom_metric, maximize, tuple(callbacks or ())).callbacks)
    if verbose_eval:
        every.append(EvaluationMonitor(period=int(verbose_eval), show_stdv=show_stdv))
    if early_stopping_rounds:
        every.append(EarlyStopping(rounds=early_stopping_rounds, maximize=maximize))

    model = Folds([])
    for rows in _splits(dtrain, nfold, folds, stratified, shuffle, seed):
        training, test = (_taken(dtrain, np.asarray(it)) for it in rows)
        if fpreproc is None:
            model.cvfolds.append(Fold(training, test, pairs))
            continue
        chosen = ",".join(value for name, value in pairs if name == "eval_metric")
        own = dict(params or ()) | {"eval_metric": chosen or None}
        model.cvfolds.append(Fold(*fpreproc(training, test, own)))

    log: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for callback in every:
        model = callback.before_training(model)
    stopped = False
    for epoch in range(num_boost_round):
        if any(it.before_iteration(model, epoch, log) for it in every):
            break
        for fold in model.cvfolds:
            fold.bst.update(fold.dtrain, epoch, obj)
        for name in "train", "test":
            found = [
                fold.bst._scores(getattr(fold, f"d{name}"), custom_metric, obj is not None)
                for fold in model.cvfolds
            ]
            for metric in found[0]:
                scores = np.array([it[metric] for it in found])
                summary = float(scores.mean()), float(scores.std())
                log.setdefault(name, {}).setdefault(metric, []).append(summary)
        # Every callback sees the round, even after one has asked to stop.
        if stopped := any([it.after_iteration(model, epoch, log) for it in every]):  # noqa: C419
            break
    kept = model.best_iteration + 1 if stopped and model.attr("best_iteration") else None
    for callback in every:
        model = callback.after_training(model)
    results = {
        f"{name}-{metric}-{word}": [pair[side] for pair in scores[:kept]]
        for name, by_metric in log.items()
        for metric, scores in by_metric.items()
        for side, word in enumerate(("mean", "std"))
    }
    if not as_pandas:
        return results
    import pandas

    return pandas.DataFrame(results)


def _splits(
    data: DMatrix, count: int, folds: Any, stratified: bool, shuffle: bool, seed: int
) -> Iterable[tuple[Rows, Rows]]:
    rows, sizes = np.arange(data.num_row()), data.get_group()
    if folds is None and stratified:
        from sklearn.model_selection import StratifiedKFold

        folds = StratifiedKFold(count, shuffle=True, random_state=seed)
    if folds is not None:
        return list(folds.split(rows, data.get_label()) if hasattr(folds, "split") else folds)
    unit_of_row = np.repeat(np.arange(len(sizes)), sizes) if len(sizes) else rows
    units = len(sizes) or len(rows)
    if not 2 <= count <= units:
        raise stoker.InvalidArgument(f"nfold is {count}, and must be from 2 to {units}")
    # This generator deals the rows out as XGBoost does.
    order = np.random.RandomState(seed).permutation(units) if shuffle else np.arange(units)
    masks = [np.isin(unit_of_row, tested) for tested in np.array_split(order, count)]
    return [(rows[~is_tested], rows[is_tested]) for is_tested in masks]


def _taken(data: DMatrix, rows: Rows) -> DMatrix:
    """The rows of one query stay a query, with its weight."""
    sizes, weights = data.get_group(), data.get_weight()
    if not len(sizes):
        return data.slice(rows)
    rows = np.sort(rows)
    part, queries = data.slice(rows, True), np.repeat(np.arange(len(sizes)), sizes)[rows]
    part.set_info(qid=queries)
    part.set_weight(weights[np.unique(queries)] if len(weights) else None)
    return part
