import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import numpy as np
import psutil
import pytest
from conftest import ROOT

import stoker
import stoker.dask


@pytest.fixture(scope="module")
def client():
    with (
        stoker.dask.local_cluster("opencl:cpu", n_workers=5) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def work(device, ranks, step):
    queue = stoker.Queue(device)
    buffer = queue.upload(np.full(3, ranks.rank * step, "i8"))
    ranks.all_reduce(queue=queue, values=buffer)
    gathered, _ = ranks.all_gather(np.arange(ranks.rank))
    return stoker.this_rank().local_rank, int(queue.download(buffer)[2]), gathered.tolist()


def expected(size, step=10):
    gathered = [value for rank in range(size) for value in range(rank)]
    return [(rank, step * size * (size - 1) // 2, gathered) for rank in range(size)]


def test_a_worker_knows_its_place_outside_a_job(client):
    places = client.run(lambda: (stoker.this_rank().local_rank, stoker.place().sharers))
    assert sorted(places.values()) == [(rank, 5) for rank in range(5)]


def test_a_worker_does_not_mistake_itself_for_the_world(client):
    with pytest.raises(stoker.InvalidArgument, match="Dask's workers have no MPI"):
        client.run(lambda: stoker.Communicator.world().size)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_a_function_runs_on_every_worker(client, size):
    workers = list(client.nthreads())[:size]
    assert stoker.dask.run(client, work, 10, workers=workers) == expected(size)


def test_jobs_may_run_at_once(client):
    with ThreadPoolExecutor() as threads:
        results = threads.map(lambda step: stoker.dask.run(client, work, step), [1, 2, 3])
        assert list(results) == [expected(5, step) for step in (1, 2, 3)]


@pytest.mark.parametrize("device", ["sycl"], indirect=True)
def test_workers_inherit_the_environment_of_sycl(client, device):
    assert stoker.dask.run(client, work, 10, device=device) == expected(5)


def test_workers_start_nccl_by_themselves(nccl, monkeypatch):
    def transport_and_work(device, ranks):
        return ranks.device_transport(stoker.Queue(device)), work(device, ranks, 10)

    for name, value in nccl.items():
        monkeypatch.setenv(name, value)
    with (
        distributed.LocalCluster(n_workers=2, dashboard_address=None) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(lambda: os.putenv("NCCL_HOSTID", str(os.getpid())))
        found = stoker.dask.run(client, transport_and_work, device="cuda")
    assert found == [("nccl", it) for it in expected(2)]


def test_a_name_with_an_index_is_refused(client):
    with pytest.raises(stoker.InvalidArgument, match="leave the index out"):
        stoker.dask.run(client, work, device="cuda:0")


def test_a_local_cluster_stays_on_loopback(client):
    def addresses(*_):
        return {one.laddr.ip for one in psutil.Process().net_connections()}

    assert set().union(*stoker.dask.run(client, addresses), addresses()) == {"127.0.0.1"}


def test_gloo_listens_only_on_its_address():
    def listeners():
        return {it.laddr for it in psutil.Process().net_connections() if it.status == "LISTEN"}

    def get(_):
        seen.update(listeners() - before)

    before, seen = listeners(), set()
    with pytest.raises(stoker.CollectiveError, match="rank 1 died, left, or did not come"):
        stoker.Communicator.meet(0, 2, {}.get, get, address="127.0.0.2", timeout=0.1)
    assert {address.ip for address in seen} == {"127.0.0.2"}


@pytest.mark.parametrize(
    ("failure", "error", "message"),
    [
        (lambda: {}["key"], KeyError, "key"),
        (lambda: time.sleep(20), stoker.CollectiveError, "rank 3 died, left, or did not come"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), stoker.dask.WorkerLost, "rank 3"),
    ],
)
def test_a_failure_reaches_the_client_and_the_next_job_runs(client, failure, error, message):
    def fail(_, ranks):
        ranks.barrier()
        ranks.set_timeout(1)
        if ranks.rank == 3:
            failure()
        ranks.barrier()

    with pytest.raises(error, match=message):
        stoker.dask.run(client, fail)
    client.wait_for_workers(5)
    assert stoker.dask.run(client, work, 10) == expected(5)


def test_any_client_will_do(run):
    script = """import distributed, numpy as np, stoker.dask
with distributed.Client(n_workers=2, processes=False, dashboard_address='127.0.0.1:0') as client:
    print(stoker.dask.run(client, lambda device, ranks: ranks.all_reduce(np.ones(1)).tolist()))"""
    assert run(sys.executable, "-c", script).stdout == "[[2.0], [2.0]]\n"


def test_nearest_under_dask(run):
    example = ROOT / "examples/nearest/nearest_dask.py"
    assert (
        "844 of 1000 right" in run(sys.executable, example, "--workers=2", "--queries=1000").stdout
    )
