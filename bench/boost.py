"""Times stoker.boost beside XGBoost, from host arrays to a model, and checks that both learn."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import stoker
import stoker.boost

Floats = npt.NDArray[np.float32]
SHAPES = ["100000x28x6", "1000000x28x6", "10000000x28x8", "500000x1000x8"]
TEST_ROWS = 100_000


def make_data(rows: int, width: int) -> tuple[Floats, Floats]:
    """Normal features, of which up to 60 matter, alone and in pairs."""
    data = np.empty((rows, width), np.float32)

    def fill(seed: int, block: Floats) -> None:
        np.random.default_rng(seed).standard_normal(out=block, dtype=np.float32)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(64), np.array_split(data, 64)))
    random = np.random.default_rng(99)
    used = data[:, :60]
    signal = used @ np.asarray(random.normal(size=used.shape[1]), np.float32) / 3
    signal += used[:, 0] * used[:, 1] + np.sin(3 * used[:, 2]) * used[:, 3]
    return data, np.asarray(signal + random.logistic(size=rows) > 0, np.float32)


def timed(call: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    times, result = [], None
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


class Problem:
    def __init__(self, shape: str, options: argparse.Namespace) -> None:
        rows, width, depth = map(int, shape.split("x"))
        data, labels = make_data(rows + TEST_ROWS, width)
        self.data, self.labels, self.test = data[:rows], labels[:rows], (data[rows:], labels[rows:])
        self.parameters = {"objective": "binary:logistic", "eta": 0.1, "max_depth": depth}
        self.rounds, self.device = options.rounds, stoker.Device.select(options.device)
        self.on_gpu = self.device.info.kind != "cpu"
        self.failure = ""  # It fails the run, once every shape has had its turn.

    def ours(self, rounds: int, bins: int = 256) -> stoker.boost.Booster:
        matrix = stoker.boost.DMatrix(self.data, self.labels)
        return stoker.boost.train(
            self.parameters | {"device": self.device.id, "max_bin": bins}, matrix, rounds
        )

    def theirs(self, rounds: int, way: str, bins: int = 256) -> Any:
        import xgboost

        data, labels = self.data, self.labels
        if way == "through CuPy":
            import cupy

            data, labels = cupy.asarray(data), cupy.asarray(labels)
        matrix = (
            xgboost.DMatrix(data, labels)
            if way == "DMatrix"
            else xgboost.QuantileDMatrix(data, labels, max_bin=bins)
        )
        own = {"device": "cuda" if self.on_gpu else "cpu", "max_bin": bins}
        return xgboost.train(self.parameters | own, matrix, rounds)

    def loss(self, booster: Any) -> float:
        data, labels = self.test
        ours = stoker.boost.Booster({"device": self.device.id}, model_file=booster.save_raw())
        chances = ours.inplace_predict(data).astype(float)
        return float(-np.log(np.where(labels == 1, chances, 1 - chances)).mean())


def compare_training(problem: Problem, repeats: int) -> tuple[float, Any]:
    """XGBoost has several ways in. The fastest to its first tree is the peer."""
    ways = ["QuantileDMatrix", "DMatrix", *["through CuPy"] * problem.on_gpu]
    problem.ours(45)
    problem.theirs(1, ways[-1])
    starts = {way: timed(partial(problem.theirs, 1, way), 1)[0] for way in ways}
    way = min(starts, key=starts.__getitem__)
    our_start = timed(lambda: problem.ours(1), repeats)[0]
    # The least change of the bins moves either side's loss by some 0.3%, through the round in which
    # it comes upon a pair of features. So each repeat has other bins, and the means are compared.
    all_bins = range(256, 256 - 2 * repeats, -2)
    runs = [
        [timed(partial(train, bins), 1) for bins in all_bins]
        for train in (
            partial(problem.ours, problem.rounds),
            partial(problem.theirs, problem.rounds, way),
        )
    ]
    ours, theirs = (statistics.median(seconds for seconds, _ in own) for own in runs)
    losses = [statistics.mean(problem.loss(model) for _, model in own) for own in runs]
    if not losses[0] < 1.005 * losses[1]:
        problem.failure = f"the test loss is {losses[0]}, and XGBoost's {losses[1]}"
    for name, whole, start, loss in (
        ("Stoker", ours, our_start, losses[0]),
        (f"XGBoost, {way}", theirs, starts[way], losses[1]),
    ):
        each = (whole - start) / (problem.rounds - 1)
        print(f"  {name:25} {whole:8.3f} s {each * 1e3:8.3f} ms a tree, test loss {loss:.5f}")
    return theirs / ours, runs[1][0][1]


def compare_prediction(problem: Problem, peer: Any) -> None:
    ours = stoker.boost.Booster({"device": problem.device.id}, model_file=peer.save_raw())
    arrays: dict[str, Any] = {"host": problem.data}
    if problem.device.info.backend == "cuda":
        import cupy

        arrays["device"] = cupy.asarray(problem.data)
    for place, data in arrays.items():

        def predict(booster: Any, data: Any = data) -> Any:
            # XGBoost's own way from the host to a GPU is several times slower.
            if booster is peer and "device" in arrays and data is problem.data:
                return booster.inplace_predict(cupy.asarray(data)).get()
            results = booster.inplace_predict(data)
            float(results[-1])
            return results

        (mine, found), (other, expected) = (timed(partial(predict, it), 3) for it in (ours, peer))
        if not float(abs(found / expected - 1).max()) < 1e-5:
            raise SystemExit("the predictions differ")
        print(f"  predicting from the {place}: {mine * 1e3:.2f} ms, XGBoost {other * 1e3:.2f} ms")


def peak_bytes(train: Callable[[], Any]) -> int:
    """By the driver's count of free memory, which sees every allocator."""
    import cupy

    free = least = cupy.cuda.runtime.memGetInfo()[0]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(train)
        while not running.done():
            least = min(least, cupy.cuda.runtime.memGetInfo()[0])
            time.sleep(0.0002)
        running.result()
    return int(free - least)


def compare_memory(problem: Problem) -> None:
    problem.device.pool().trim()
    ours = peak_bytes(lambda: problem.ours(20))
    theirs = peak_bytes(lambda: problem.theirs(20, "QuantileDMatrix"))
    print(f"  peak device memory: {ours / 2**20:.0f} MiB, XGBoost {theirs / 2**20:.0f} MiB")


def compare_places(problem: Problem) -> None:
    """The same model from an array on the device, and with room for only a part of the bins."""
    queue, pool = stoker.Queue(problem.device), problem.device.pool()
    parameters = problem.parameters | {"device": problem.device.id}
    usual, expected = timed(partial(problem.ours, problem.rounds), 2)
    matrix = stoker.boost.DMatrix(queue.upload(problem.data), problem.labels)
    on_device = timed(partial(stoker.boost.train, parameters, matrix, problem.rounds), 2)
    del matrix
    queue.finish()
    pool.trim()
    limit, room = pool.statistics().limit_bytes, problem.data.size * 3 // 4 + 28 * len(problem.data)
    pool.set_limit(room)
    streamed = timed(partial(problem.ours, problem.rounds), 1)
    pool.set_limit(limit)
    if any(model.save_raw() != expected.save_raw() for _, model in (on_device, streamed)):
        raise SystemExit("the models differ")
    print(
        f"from the host {usual:.3f} s, from the device {on_device[0]:.3f} s, "
        f"in {room >> 20} MiB {streamed[0]:.3f} s"
    )


def compare_workers(problem: Problem, repeats: int) -> None:
    """The data is on the workers already, and each is held to one core."""
    import dask.array
    import distributed

    from stoker.boost import dask as on_dask
    from stoker.dask import local_cluster

    def bind(dask_worker: Any) -> None:
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setaffinity(int(thread.name), [cores[dask_worker.name]])

    cores, found = sorted(os.sched_getaffinity(0)), []
    name = problem.device.id.rpartition(":")[0]
    # A lone worker's driver would start a thread for every core, and they would take turns.
    threads = {"POCL_MAX_PTHREAD_COUNT": "1", "DPCPP_CPU_NUM_CUS": "1"}
    for count in (1, 2):
        with (
            local_cluster(name, n_workers=count, env=threads) as cluster,
            distributed.Client(cluster) as client,
        ):
            client.run(bind)
            columns = []
            for whole in (problem.data, problem.labels):
                blocks = zip(np.array_split(whole, count), client.nthreads(), strict=True)
                columns.append(
                    dask.array.concatenate(
                        [
                            dask.array.from_delayed(
                                client.scatter(it, [worker]), it.shape, it.dtype
                            )
                            for it, worker in blocks
                        ]
                    )
                )
            train = partial(
                on_dask.train, client, problem.parameters, on_dask.DaskDMatrix(client, *columns)
            )
            train(45)
            seconds, trained = timed(partial(train, problem.rounds), repeats)
        found.append((seconds, trained["booster"].save_raw()))
    if found[0][1] != found[1][1]:
        raise SystemExit("the models differ")
    one, two = found[0][0], found[1][0]
    print(f"one worker {one:.2f} s, two {two:.2f} s: {one / two:.2f} times")


def turn_parts_off(shape: str, options: argparse.Namespace) -> None:
    command = [
        sys.executable,
        __file__,
        "--once",
        f"--rounds={options.rounds}",
        f"--device={options.device}",
        shape,
    ]
    with tempfile.TemporaryDirectory() as empty:
        for name, settings in {
            "all on": {},
            "no pool": {"STOKER_POOL": "passthrough"},
            "no build cache": {
                "STOKER_CACHE_DIR": empty,
                "POCL_CACHE_DIR": empty,
                "CUDA_CACHE_DISABLE": "1",
            },
            "no tuner": {"STOKER_TUNE": "off"},
        }.items():
            seconds, loss = json.loads(subprocess.check_output(command, env=os.environ | settings))
            print(f"  a new process, {name}: {seconds:.3f} s, test loss {loss:.5f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, help="ROWSxFEATURESxDEPTH")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--parts", action="store_true", help="turn the pool, cache and tuner off")
    parser.add_argument("--once", action="store_true", help="Stoker alone: seconds and loss")
    parser.add_argument("--workers", action="store_true", help="one Dask worker beside two")
    parser.add_argument("--places", action="store_true", help="from the device, and streamed")
    options = parser.parse_args()
    ratios, failures = [], []
    for shape in options.shapes:
        if options.parts:
            turn_parts_off(shape, options)
            continue
        problem = Problem(shape, options)
        if options.once:
            stoker.Queue(problem.device).finish()
            seconds, model = timed(partial(problem.ours, problem.rounds), 1)
            print(json.dumps([seconds, problem.loss(model)]))
            continue
        if options.places:
            compare_places(problem)
            continue
        if options.workers:
            compare_workers(problem, options.repeats)
            continue
        print(f"{shape} on {problem.device.id}")
        ratio, peer = compare_training(problem, options.repeats)
        ratios.append(ratio)
        if problem.on_gpu:
            compare_memory(problem)
        compare_prediction(problem, peer)
        if problem.failure:
            failures.append(f"{shape}: {problem.failure}")
    if ratios:
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        mean = statistics.geometric_mean(ratios)
        print(f"XGBoost's time over Stoker's: {each}; geometric mean {mean:.2f}")
    if failures:
        raise SystemExit("\n".join(failures))


if __name__ == "__main__":
    main()
