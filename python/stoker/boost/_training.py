import os
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import stoker
from stoker.boost import _parameters
from stoker.boost._booster import Booster, ModelFile
from stoker.boost._data import DMatrix
from stoker.boost._trees import _Feature, _Model, _Part, _Task, _Trainer

History = dict[str, dict[str, list[float]]]


def train(
    params: _parameters.Given,
    dtrain: DMatrix,
    num_boost_round: int | None = None,
    evals: Iterable[tuple[DMatrix, str]] | None = None,
    *,
    early_stopping_rounds: int | None = None,
    evals_result: MutableMapping[str, dict[str, list[float]]] | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Booster | ModelFile | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: int = 10,
) -> Booster:
    """Adds `num_boost_round` rounds, by default 10, to `xgb_model` or to a new model.

    Early stopping follows the last metric of the last set. `checkpoint` is a file that keeps the
    progress, and that the same call resumes from.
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
    )
    features = plan.start._features if plan.start else dtrain._features()
    for matrix in [dtrain, *(it for it, _ in sets)]:
        matrix._require_codes(features, plan.start._coded if plan.start else [])
    tables = [
        [dtrain._part(features)],
        *(None if it is dtrain else [it._part(features)] for it, _ in sets),
    ]
    device = stoker.Device.select(plan.device or None)
    booster, history = plan.run(
        device, None, features, tables, print, lambda model: model.save(Path(checkpoint or ""))
    )
    if evals_result is not None:
        evals_result.update(history)
    return booster


@dataclass(frozen=True)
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
    ) -> "Plan":
        counts = {"num_boost_round": rounds, "early_stopping_rounds": early_stopping_rounds or None}
        text = _parameters.as_text(params) + _parameters.as_text(counts)
        parsed = _parameters.parse(text)
        if checkpoint_every < 1:
            raise stoker.InvalidArgument("checkpoint_every must be 1 or more")
        if len(set(set_names)) != len(set_names):
            raise stoker.InvalidArgument("each evaluation set needs a name of its own")
        return Plan(
            text,
            parsed.device,
            10 if parsed.rounds is None else parsed.rounds,
            set_names,
            parsed.early_stopping_rounds or 0,
            int(verbose_eval or 0),
            start if start is None or isinstance(start, Booster) else Booster(model_file=start),
            Booster(model_file=checkpoint) if checkpoint and Path(checkpoint).exists() else None,
            checkpoint_every if checkpoint else 0,
        )

    def run(
        self,
        device: stoker.Device,
        ranks: stoker.Communicator | None,
        features: Sequence[_Feature],
        tables: Sequence[Sequence[_Part] | None],
        report: Callable[[str], None],
        keep: Callable[[_Model], None],
    ) -> tuple[Booster, History]:
        """The first table trains and the others are the sets, where None is the first again.

        Only the first rank calls `report` and `keep`.
        """
        start = _Model(self.start._model) if self.start else _Model()
        start.features = list(features)
        resumed = self.checkpoint._model if self.checkpoint else None
        task = _Task(
            _parameters.parse(self.parameters),
            start,
            self.rounds,
            self.early_stopping_rounds,
            resumed,
            self.checkpoint_every != 0,
        )
        trainer = _Trainer(device, ranks, task, tables)
        leads = ranks is None or ranks.rank == 0
        history: History = {
            name: {metric: [] for metric in trainer.metrics} for name in self.set_names
        }
        columns = [
            (f"{name}-{metric}", history[name][metric])
            for name in history
            for metric in history[name]
        ]
        while not trainer.is_done:
            index = trainer.round
            for (_, scores), score in zip(columns, trainer.add_round(), strict=True):
                scores.append(score)
            if (
                leads
                and columns
                and self.report_every
                and (index % self.report_every == 0 or trainer.is_done)
            ):
                report(
                    "\t".join(
                        [f"[{index}]", *(f"{name}:{scores[-1]:.5f}" for name, scores in columns)]
                    )
                )
            if leads and self.checkpoint_every and trainer.round % self.checkpoint_every == 0:
                keep(trainer.checkpoint())
        return Booster._of(trainer.model(), self.device), history
