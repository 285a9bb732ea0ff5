"""What `train` and `cv` call around each round, under XGBoost's names.

Any object with the four methods of `TrainingCallback` serves, so those written for XGBoost do.
"""

import os
import pickle
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import stoker
from stoker.boost._trees import _write_atomically

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]

# By set and metric, each round's score. In `cv` that is a mean and a standard deviation.
_Log: TypeAlias = dict[str, dict[str, list[Any]]]
_BETTER_HIGHER = re.compile(r"(auc|aucpr|pre|map|ndcg|interval-regression-accuracy)(@.*)?-?")


class TrainingCallback:
    """`epoch` counts this run's rounds from 0. A method that returns True ends the training."""

    EvalsLog: TypeAlias = _Log

    def before_training(self, model: Any) -> Any:
        """Is called before the first round, and returns the model to train."""
        return model

    def after_training(self, model: Any) -> Any:
        """Is called after the last round, and returns the model to keep."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        """Is called before each round. Returning True ends the training."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        """Is called after each round, with the scores so far. Returning True ends the training."""
        return False


class LearningRateScheduler(TrainingCallback):
    """Sets each round's `eta`, from a list or a function of the epoch."""

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        self.learning_rates = (
            learning_rates if callable(learning_rates) else learning_rates.__getitem__
        )

    def before_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        model.set_param("learning_rate", self.learning_rates(epoch))
        return False


class EarlyStopping(TrainingCallback):
    """Stops after `rounds` without a gain of over `min_delta`, by default in the last score."""

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        if min_delta < 0:
            raise stoker.InvalidArgument("min_delta must be 0 or more")
        self.rounds, self.metric_name, self.data = rounds, metric_name, data_name
        self.maximize, self.save_best, self._min_delta = maximize, save_best, min_delta

    def before_training(self, model: Any) -> Any:
        if self.save_best and hasattr(model, "cvfolds"):
            raise stoker.InvalidArgument("save_best means nothing in cv, which returns no model")
        self.starting_round = model.num_boosted_rounds()
        self.stopping_history: _Log = {}
        self._best: tuple[int, float] | None = None
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        data, by_metric = _chosen(evals_log, self.data, "evaluation set")
        metric, scores = _chosen(by_metric, self.metric_name, "metric")
        self.stopping_history = {data: {metric: scores}}
        score = scores[-1][0] if isinstance(scores[-1], tuple) else scores[-1]
        is_higher = _BETTER_HIGHER.fullmatch(metric) if self.maximize is None else self.maximize
        sign = 1 if is_higher else -1
        if self._best is None or sign * (score - self._best[1]) > self._min_delta:
            self._best = epoch, score
            model.set_attr(best_iteration=self.starting_round + epoch, best_score=score)
        return epoch - self._best[0] >= self.rounds

    def after_training(self, model: Any) -> Any:
        if not self.save_best or self._best is None:
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_iteration=model.best_iteration, best_score=model.best_score)
        return best


class EvaluationMonitor(TrainingCallback):
    """Prints the scores of every `period`th round and of the last. Under Dask only `rank` does."""

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], None] = print,
    ) -> None:
        if period < 1:
            raise stoker.InvalidArgument("period must be 1 or more")
        self.printer_rank, self.period, self.show_stdv = rank, period, show_stdv
        self._logger, self._unprinted, self._first_number = logger, "", 0

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        cells = [
            f"{name}-{metric}:{self._text(scores[-1])}"
            for name, by_metric in evals_log.items()
            for metric, scores in by_metric.items()
        ]
        if cells and getattr(model, "_rank", 0) == self.printer_rank:
            self._unprinted = "\t".join([f"[{self._first_number + epoch}]", *cells])
        if epoch % self.period == 0:
            self.after_training(model)
        return False

    def after_training(self, model: Any) -> Any:
        if self._unprinted:
            self._logger(self._unprinted)
        self._unprinted = ""
        return model

    def _text(self, score: float | tuple[float, float]) -> str:
        if not isinstance(score, tuple):
            return f"{score:.5f}"
        return f"{score[0]:.5f}+{score[1]:.5f}" if self.show_stdv else f"{score[0]:.5f}"


class TrainingCheckPoint(TrainingCallback):
    """Saves the model as NAME_ROUND.ubj or .pkl, each time that `interval` rounds have passed."""

    default_format = "ubj"

    def __init__(
        self,
        directory: str | os.PathLike[str],
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        if interval < 1:
            raise stoker.InvalidArgument("interval must be 1 or more")
        self._folder, self._name = Path(directory), name
        self._as_pickle, self._interval = as_pickle, interval

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        if epoch == 0 or epoch % self._interval != 0 or model._rank != 0:
            return False
        stem = self._folder / f"{self._name}_{model.num_boosted_rounds() - 1}"
        if self._as_pickle:
            _write_atomically(Path(f"{stem}.pkl"), pickle.dumps(model))
        else:
            model.save_model(f"{stem}.{self.default_format}")
        return False


def _chosen(entries: dict[str, Any], name: str | None, what: str) -> tuple[str, Any]:
    if not entries:
        raise stoker.InvalidArgument(f"early stopping has no {what} to follow")
    name = name or list(entries)[-1]
    if name not in entries:
        raise stoker.InvalidArgument(f"there is no {what} {name!r}; there are {list(entries)}")
    return name, entries[name]
