"""Runs a function on every worker of a Dask cluster, each with its device and a communicator."""

import contextlib
import socket
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, TypeVar

import distributed

import stoker
from stoker import _core

__all__ = ["WorkerLost", "local_cluster", "run"]

Result = TypeVar("Result")
_Binding = tuple[list[int], str]

# How long to wait for the rank whose failure has made the others fail.
_GRACE_SECONDS = 5
# The workers of a cluster without processes share one rank.
_selection_lock = threading.Lock()


class WorkerLost(stoker.CollectiveError):
    """A worker died or left during a job."""


def local_cluster(
    device: str | None = None, *, n_workers: int | None = None, **options: Any
) -> distributed.LocalCluster:
    """A cluster on loopback, by default with a worker for each device of the name given.

    `Device.select()` on a worker gives its own. The options go to `distributed.LocalCluster`.
    """
    _refuse_index(device)
    best = stoker.Device.select(device).info
    if n_workers is None:
        n_workers = sum(
            any(
                (route.info.backend, route.info.kind, route.info.integrated)
                == (best.backend, best.kind, best.integrated)
                for route in routes
            )
            for routes in stoker.survey().devices
        )
    defaults = {
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    if "host" not in options:
        # Without it, the workers of older Dasks serve HTTP on every interface.
        defaults["worker_dashboard_address"] = "127.0.0.1:0"
    plugins = [*options.pop("plugins", ()), _SetLocalRank(n_workers, device)]
    return distributed.LocalCluster(n_workers=n_workers, plugins=plugins, **defaults | options)


def run(
    client: distributed.Client,
    function: Callable[Concatenate[stoker.Device, stoker.Communicator, ...], Result],
    *arguments: Any,
    device: str | None = None,
    workers: Sequence[str] | None = None,
    timeout: float | None = None,
) -> list[Result]:
    """Calls `function(device, communicator, *arguments)` on each worker. Results are by rank.

    `workers` are addresses, by default all. `timeout` is the seconds that a rank waits for the
    others in one collective. If a rank raises, so does this; a lost worker raises WorkerLost.
    """
    _refuse_index(device)
    ranks = _assign_ranks(client, workers)
    job = _Job(f"stoker-{uuid.uuid4().hex}", device, timeout)
    client.set_metadata([job.name], {})
    futures = {
        address: client.submit(
            _run_rank,
            job,
            info,
            function,
            *arguments,
            key=f"{job.name}-{info.rank}",
            workers=[address],
            allow_other_workers=False,
        )
        for address, info in ranks.items()
    }
    try:
        _wait_for_ranks(client, futures)
        return [future.result() for future in futures.values()]
    finally:
        # Ranks that are still meeting fail at their next look at the table.
        with contextlib.suppress(OSError, RuntimeError):
            client.set_metadata([job.name], None)
            client.cancel(list(futures.values()))


@dataclass(frozen=True)
class _RankInfo:
    rank: int
    size: int
    local_rank: int
    bindings: list[_Binding]


@dataclass(frozen=True)
class _Job:
    name: str
    device: str | None
    timeout: float | None


class _SetLocalRank(distributed.WorkerPlugin):
    def __init__(self, size: int, device: str | None) -> None:
        self.size, self.device = size, device

    def setup(self, worker: distributed.Worker) -> None:
        if self.device:
            # Assigning to os.environ calls setenv, which can crash the worker's other threads.
            _core.set_variable("STOKER_DEVICE", self.device)
        # LocalCluster names its workers by number, and a restarted one keeps its name.
        size = max(self.size, 1)
        rank = int(str(worker.name)) % size
        # The workers all inherit one environment, so they see the same devices.
        bindings = [stoker.this_binding()] * size
        stoker.set_rank(rank, size, rank, size, launcher="Dask", bindings=bindings)


def _refuse_index(device: str | None) -> None:
    if device and device.rpartition(":")[2].isdigit():
        raise stoker.InvalidArgument(
            f"'{device}' would put every worker of a machine on the same device; leave the index "
            "out, and each gets its own"
        )


def _describe(dask_worker: distributed.Worker) -> tuple[str, str, _Binding]:
    return socket.gethostname(), str(dask_worker.name).zfill(20), stoker.this_binding()


def _assign_ranks(
    client: distributed.Client, workers: Sequence[str] | None
) -> dict[str, _RankInfo]:
    """By rank. A machine's workers have consecutive ranks, in the order of their names."""
    present = client.nthreads()
    wanted = list(present if workers is None else workers)
    if absent := [address for address in wanted if address not in present]:
        raise WorkerLost(f"the cluster has no worker at {absent[0]}")
    if not wanted:
        raise stoker.InvalidArgument("there are no workers; call client.wait_for_workers first")
    try:
        described = client.run(_describe, workers=wanted)
    except OSError as error:
        raise WorkerLost(f"a worker was lost as the job started: {error}") from error
    machines: dict[str, list[str]] = {}
    for address in sorted(described, key=described.get):
        machines.setdefault(described[address][0], []).append(address)
    ranks: dict[str, _RankInfo] = {}
    for addresses in machines.values():
        bindings = [described[address][2] for address in addresses]
        for local_rank, address in enumerate(addresses):
            ranks[address] = _RankInfo(len(ranks), len(described), local_rank, bindings)
    return ranks


def _run_rank(
    job: _Job, info: _RankInfo, function: Callable[..., Result], *arguments: Any
) -> Result:
    worker, client = distributed.get_worker(), distributed.get_client()
    # A rank waits for the others, so it must not hold a thread that another job's rank needs.
    distributed.secede()
    communicator = stoker.Communicator.meet(
        info.rank,
        info.size,
        lambda key, value: client.set_metadata([job.name, key], value),
        lambda key: client.get_metadata([job.name, key], None),
        address="127.0.0.1" if worker.address.startswith("inproc") else worker.ip.strip("[]"),
        timeout=job.timeout,
    )
    try:
        with _selection_lock:
            local = info.local_rank, len(info.bindings)
            stoker.set_rank(info.rank, info.size, *local, launcher="Dask", bindings=info.bindings)
            device = stoker.Device.select(job.device)
        return function(device, communicator, *arguments)
    except BaseException as error:
        communicator.abandon(ascii(error))
        error.add_note(f"on rank {info.rank} of {info.size}, the Dask worker at {worker.address}")
        raise


def _wait_for_ranks(
    client: distributed.Client, futures: dict[str, "distributed.Future[Any]"]
) -> None:
    """Returns when all have finished, or raises the first cause of a failure."""
    deadline = float("inf")
    while True:
        running = [future for future in futures.values() if not future.done()]
        with contextlib.suppress(TimeoutError, distributed.client.FutureCancelledError):
            distributed.wait(running, timeout=0.2)
        if all(future.status == "finished" for future in futures.values()):
            return
        # A task that is tied to a dead worker would wait for it for ever.
        present = client.nthreads()
        for rank, address in enumerate(futures):
            if address not in present:
                raise WorkerLost(f"rank {rank}, the Dask worker at {address}, was lost")
        ended = [future for future in futures.values() if future.status in ("error", "cancelled")]
        for future in ended:
            if not isinstance(future.exception(), stoker.CollectiveError):
                future.result()
        # What remains are symptoms, and their cause may be about to show.
        if ended:
            deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
            if len(ended) == len(futures) or time.monotonic() > deadline:
                ended[0].result()
            time.sleep(0 if running else 0.2)
