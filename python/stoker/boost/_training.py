import dataclasses
import json
import os
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from stoker.boost import _guest_callbacks, _parameters
from stoker.boost._booster import Booster, ModelFile
from stoker.boost._data import DMatrix
from stoker.boost._info import RowInfo
from stoker.boost._session import Metric, Objective, Session, scores_by
from stoker.boost._trees import _Feature, _Model, _Task, _Trainer
from stoker.boost.callback import EarlyStopping, EvaluationMonitor

History = dict[str, dict[str, list[float]]]
# A rank's parts of one table, each with its place among all the parts.
Table = Sequence[tuple[int, DMatrix]]
_METHODS = "before_training", "after_training", "before_iteration", "after_iteration"
# What a booster's leaves and splits were judged by. Its update keeps these, unless told otherwise.
_KEPT_BY_AN_UPDATE = {"eta", "learning_rate", "lambda", "reg_lambda", "alpha", "reg_alpha"}
_KEPT_BY_AN_UPDATE |= {"gamma", "min_split_loss", "max_depth", "max_delta_step", "scale_pos_weight"}


def train(
    params: _parameters.Given,
    dtrain: DMatrix,
    num_boost_round: int | None = None,
    evals: Iterable[tuple[DMatrix, str]] | None = None,
    *,
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: MutableMapping[str, dict[str, list[float]]] | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Booster | ModelFile | None = None,
    callbacks: Sequence[Any] | None = None,
    custom_metric: Metric | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: int = 10,
) -> Booster:
    """Adds `num_boost_round` rounds, by default 10, to `xgb_model` or to a new model.

    `obj(margins, dtrain)` gives gradients and hessians. `custom_metric(predictions, matrix)` gives
    a name and a score, and is given margins if there is an `obj`. Early stopping follows the last
    metric of the last set. `checkpoint` is a file that keeps the progress, and that the same call
    resumes from. With `process_type=update` the rounds are those of `xgb_model`, updated.
    """
    sets = list(evals or ())
    plan = Plan.of(
        params,
        num_boost_round,
        [name for _, name in sets],
        early_stopping_rounds,
        verbose_eval,
        xgb_model,
        checkpoint,
        checkpoint_every,
        OwnCode(obj, custom_metric, maximize, tuple(callbacks or ())),
    )
    if not isinstance(dtrain, DMatrix):
        raise TypeError(f"train takes a DMatrix, not {type(dtrain).__name__}")
    features = plan.start._features if plan.start else dtrain._features()
    tables = [[(0, dtrain)], *(None if it is dtrain else [(0, it)] for it, _ in sets)]
    run = Run(
        plan,
        _parameters.select_device(plan.device),
        None,
        features,
        dtrain._feature_weights,
        tables,
    )
    booster = run.finish(print, lambda model: model.save(Path(checkpoint or "")))
    if evals_result is not None:
        evals_result.update(run.history)
    return booster


@dataclasses.dataclass(frozen=True)
class OwnCode:
    """What the user has written, or has decided, about a run."""

    objective: Objective | None = None
    metric: Metric | None = None
    maximize: bool | None = None
    callbacks: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        if not all(it is None or callable(it) for it in (self.objective, self.metric)):
            raise TypeError("obj and custom_metric must be functions")
        for callback in self.callbacks:
            if not all(hasattr(callback, method) for method in _METHODS):
                raise TypeError(f"a callback must be a TrainingCallback, not {callback!r}")

    def __bool__(self) -> bool:
        return self != OwnCode()


@dataclasses.dataclass(frozen=True)
class Plan:
    """All of a training run but its data. It pickles."""

    parameters: list[tuple[str, str]]
    device: str
    rounds: int
    set_names: list[str]
    early_stopping_rounds: int
    report_every: int
    start: Booster | None
    checkpoint: Booster | None
    checkpoint_every: int
    own: OwnCode

    @staticmethod
    def of(
        params: _parameters.Given,
        rounds: int | None,
        set_names: list[str],
        early_stopping_rounds: int | None,
        verbose_eval: bool | int | None,
        start: Booster | ModelFile | None,
        checkpoint: str | os.PathLike[str] | None,
        checkpoint_every: int,
        own: OwnCode,
    ) -> "Plan":
        counts = {"num_boost_round": rounds, "early_stopping_rounds": early_stopping_rounds or None}
        text = _parameters.as_text(params)
        parsed = _parameters.parse(text + _parameters.as_text(counts))
        if checkpoint_every < 1:
            raise stoker.InvalidArgument("checkpoint_every must be 1 or more")
        if len(set(set_names)) != len(set_names):
            raise stoker.InvalidArgument("each evaluation set needs a name of its own")
        if parsed.early_stopping_rounds and not set_names:
            raise stoker.InvalidArgument("early stopping needs an evaluation set")
        if checkpoint and own:
            raise stoker.InvalidArgument(
                "a checkpoint cannot keep the state of obj, custom_metric, maximize or callbacks; "
                "save models with callback.TrainingCheckPoint, and go on from one with xgb_model"
            )
        start = start if start is None or isinstance(start, Booster) else Booster(model_file=start)
        if start and parsed.updates:
            text = [it for it in start._parameters if it[0] in _KEPT_BY_AN_UPDATE] + text
        return Plan(
            text,
            parsed.device,
            10 if parsed.rounds is None else parsed.rounds,
            set_names,
            parsed.early_stopping_rounds or 0,
            int(verbose_eval or 0),
            start if start and start._features else None,
            Booster(model_file=checkpoint) if checkpoint and Path(checkpoint).exists() else None,
            checkpoint_every if checkpoint else 0,
            own,
        )


class Run:
    """One rank's side of a plan. The first table trains, and a set that is None is that again."""

    def __init__(
        self,
        plan: Plan,
        device: stoker.Device,
        ranks: stoker.Communicator | None,
        features: Sequence[_Feature],
        feature_weights: Any,
        tables: Sequence[Table | None],
    ) -> None:
        self._plan, self._device, self._ranks = plan, device, ranks
        self._features, self._feature_weights, self._tables = (
            list(features),
            feature_weights,
            tables,
        )
        training = _stand_in(tables[0] or ())
        self._matrices = [
            training,
            *(training if it is None else _stand_in(it) for it in tables[1:]),
        ]
        self.history: History = {}

    def finish(self, report: Callable[[str], None], keep: Callable[[_Model], None]) -> Booster:
        """Only the first rank calls `report` and `keep`."""
        plan, own = self._plan, self._plan.own
        booster = Booster(plan.parameters, model_file=plan.start)
        booster._rank = self._ranks.rank if self._ranks else 0
        self._end = plan.rounds + (0 if booster._updates else booster.num_boosted_rounds())
        session = self._start(booster)
        self.history |= {
            name: {metric: [] for metric in session.trainer.metrics} for name in plan.set_names
        }
        first, callbacks = session.trainer.round, list(own.callbacks)
        if plan.report_every:
            callbacks.append(monitor := EvaluationMonitor(period=plan.report_every, logger=report))
            monitor._first_number = first
        if own and plan.early_stopping_rounds:
            callbacks.append(
                EarlyStopping(rounds=plan.early_stopping_rounds, maximize=own.maximize)
            )

        for callback in callbacks:
            booster = _guest_callbacks.before_training(callback, booster)
        for epoch in range(self._end - first):
            if session.trainer.is_done or self._agree(
                [it.before_iteration(booster, epoch, self.history) for it in callbacks]
            ):
                break
            # A callback that changes the parameters ends the session, on every rank or on some.
            if self._agree([booster._session is not session]):
                session = self._start(booster)
            self._add_round(booster, session)
            every = plan.checkpoint_every
            if every and booster._rank == 0 and session.trainer.round % every == 0:
                keep(session.trainer.checkpoint())
            if self._agree([it.after_iteration(booster, epoch, self.history) for it in callbacks]):
                break
        if not own:
            # The trainer has noted the best round.
            booster._take(session.trainer.model())
        booster.reset()._original = None
        for callback in callbacks:
            booster = callback.after_training(booster)
        return booster

    def _start(self, booster: Booster) -> Session:
        plan, start = self._plan, _Model(booster.reset()._model)
        is_again, attributes = bool(self.history), booster.attributes()
        start.features = self._features
        parsed = _parameters.with_feature_weights(booster._parameters, self._feature_weights)
        self._matrices[0]._trained_bins = parsed.max_bin
        begins_update = parsed.updates and booster._original is None
        task = _Task(
            parsed,
            start,
            self._end - (0 if begins_update else start.rounds),
            0 if plan.own else plan.early_stopping_rounds,
            plan.checkpoint._model if plan.checkpoint else None,
            plan.checkpoint_every != 0,
            plan.own.objective is not None,
        )
        task.original = booster._original
        parts = [
            None
            if table is None
            else [booster._part_of(it, self._features, self._device, at) for at, it in table]
            for table in self._tables
        ]
        trainer = _Trainer(self._device, self._ranks, task, parts)
        session = Session(trainer, self._device, self._matrices[0], self._matrices[1:])
        booster._begin_session(session, start)
        if is_again:
            booster.set_attr(**attributes)
        return session

    def _add_round(self, booster: Booster, session: Session) -> None:
        own, names = self._plan.own, session.trainer.metrics
        scores = iter(session.trainer.add_round(*session.gradients_by(own.objective)))
        for place, name in enumerate(self._plan.set_names):
            found, matrix = {metric: next(scores) for metric in names}, self._matrices[place + 1]
            if own.metric is not None:
                values = session.predictions(place, bool(own.objective), booster._gives_classes())
                here = scores_by(own.metric, values, matrix) if matrix.num_row() else {}
                found |= self._mean_over_ranks(here, matrix.num_row())
            for metric, score in found.items():
                self.history[name].setdefault(metric, []).append(score)

    def _agree(self, wishes: list[bool]) -> bool:
        """Whether any is true, on any rank. Only the user's callbacks can differ between ranks."""
        if self._ranks is None or not self._plan.own.callbacks:
            return any(wishes)
        return bool(self._ranks.all_reduce(np.array([any(wishes)], np.int32))[0])

    def _mean_over_ranks(self, scores: dict[str, float], rows: int) -> dict[str, float]:
        """Each rank counts by its rows."""
        if self._ranks is None:
            return scores
        line = np.frombuffer(json.dumps([rows, scores]).encode() + b"\n", np.uint8)
        ranks = [json.loads(it) for it in self._ranks.all_gather(line)[0].tobytes().splitlines()]
        means: dict[str, float] = {}
        for count, own in ranks:
            for name, score in own.items():
                means[name] = means.get(name, 0) + score * count / sum(it[0] for it in ranks)
        return means


def _stand_in(table: Table) -> DMatrix:
    """What a user's function gets for a rank's parts: the only one, or all their labels."""
    if len(table) == 1:
        return table[0][1]
    info = RowInfo.joined([matrix._info for _, matrix in table])
    joined = DMatrix(np.empty((info.rows, 0), np.float32))
    joined._info = info
    return joined
