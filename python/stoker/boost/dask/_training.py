import contextlib
import os
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict

import distributed

import stoker.dask
from stoker.boost import _parameters
from stoker.boost._booster import Booster, ModelFile
from stoker.boost._columns import Names
from stoker.boost._data import DMatrix
from stoker.boost._left_out import refuse
from stoker.boost._session import Metric, Objective
from stoker.boost._training import History, OwnCode, Plan, Run
from stoker.boost._trees import _Model
from stoker.boost.config import config_context, get_config
from stoker.boost.dask._data import DaskDMatrix, client_or_current

_Keys = dict[str, list[tuple[int, Any]]]


class Trained(TypedDict):
    booster: Booster
    history: History


def train(
    client: distributed.Client | None,
    params: _parameters.Given,
    dtrain: DaskDMatrix,
    num_boost_round: int | None = None,
    evals: Iterable[tuple[DaskDMatrix, str]] | None = None,
    *,
    early_stopping_rounds: int | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Booster | ModelFile | None = None,
    obj: Objective | None = None,
    maximize: bool | None = None,
    callbacks: Sequence[Any] | None = None,
    custom_metric: Metric | None = None,
    coll_cfg: None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: int = 10,
) -> Trained:
    """As `stoker.boost.train`, on the workers that hold the data. The client keeps `checkpoint`.

    Each worker runs the functions on its own rows, and a custom metric is their mean by rows.
    A lost worker raises `stoker.dask.WorkerLost`.
    """
    if coll_cfg is not None:
        refuse("coll_cfg", "the workers find each other through Dask's scheduler")
    client, sets = client_or_current(client), list(evals or ())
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
    description = dtrain._description()
    tables = [
        dtrain._keys_by_worker(),
        *(None if it is dtrain else it._keys_by_worker() for it, _ in sets),
    ]
    workers = sorted({worker for table in tables for worker in table or ()})
    with _keeping_checkpoints(client, checkpoint) as mailbox:
        job = _Job(plan, description, tables, mailbox)
        trained = stoker.dask.run(client, job.run, device=plan.device or None, workers=workers)[0]
    assert trained is not None
    return trained


class _Job:
    """It hides the parts' keys from Dask, which would send every part to every worker."""

    def __init__(
        self,
        plan: Plan,
        description: tuple[DMatrix, Names],
        tables: list[_Keys | None],
        mailbox: str,
    ) -> None:
        self.plan, self.description, self.tables, self.mailbox = plan, description, tables, mailbox
        self.settings = get_config()

    def run(self, device: stoker.Device, ranks: stoker.Communicator) -> Trained | None:
        worker, client = distributed.get_worker(), distributed.get_client()
        empty, categories = self.description
        features = self.plan.start._features if self.plan.start else empty._features(categories)

        def parts_here(keys: _Keys) -> list[tuple[int, Any]]:
            return [(order, worker.data[key]) for order, key in keys.get(worker.address, ())]

        def keep(model: _Model) -> None:
            client.set_metadata([self.mailbox, "model"], model.encode(False))
            client.set_metadata([self.mailbox, "round"], model.rounds)

        tables = [None if keys is None else parts_here(keys) for keys in self.tables]
        run = Run(self.plan, device, ranks, features, empty._feature_weights, tables)
        with config_context(**self.settings):
            booster = run.finish(distributed.print, keep)
        return {"booster": booster, "history": run.history} if ranks.rank == 0 else None


@contextlib.contextmanager
def _keeping_checkpoints(
    client: distributed.Client, path: str | os.PathLike[str] | None
) -> Iterator[str]:
    """Checkpoints come through the scheduler, so that they outlive any worker's machine."""
    mailbox = f"stoker-checkpoint-{uuid.uuid4().hex}"
    if not path:
        yield mailbox
        return
    if not os.access(Path(path).absolute().parent, os.W_OK):
        raise stoker.Error(f"cannot write {path}: its folder is missing or read-only")
    has_ended, saved_round = threading.Event(), None

    def save_news() -> None:
        nonlocal saved_round
        if (newest := client.get_metadata([mailbox, "round"], None)) != saved_round:
            _Model.decode(client.get_metadata([mailbox, "model"])).save(Path(path))
            saved_round = newest

    def keep_saving() -> None:
        while not has_ended.wait(0.5):
            save_news()

    client.set_metadata([mailbox], {})
    saver = threading.Thread(target=keep_saving)
    saver.start()
    try:
        yield mailbox
    finally:
        has_ended.set()
        saver.join()
        save_news()
        client.set_metadata([mailbox], None)
