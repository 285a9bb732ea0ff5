"""Times the algorithms beside NumPy, and each one's first call with empty caches."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import stoker

Work = Callable[[], Any]
# Enough for the tuner to have settled.
WARMING_CALLS = 30


def floats(count: int) -> NDArray[np.float32]:
    return np.random.default_rng(1).random(count, np.float32)


def jobs(queue: stoker.Queue, count: int) -> dict[str, tuple[Work, Work]]:
    """Stoker's way and NumPy's. Each is given its output, where it can take one."""
    host = floats(count)
    whole = (host * 100).astype(np.int32)
    x, n = queue.upload(host), queue.upload(whole)
    out, whole_out = queue.allocate(count, np.float32), queue.allocate(count, np.int32)
    host_out, host_whole_out = np.empty_like(host), np.empty_like(whole)

    def sort() -> stoker.Buffer:
        queue.copy(x, out)
        stoker.sort(queue, out)
        return out

    return {
        "transform": (
            lambda: stoker.transform(queue, "2 * x", x=x, out=out),
            lambda: np.multiply(host, 2, out=host_out),
        ),
        "sum": (lambda: stoker.sum(queue, x), host.sum),
        "sum of integers": (lambda: stoker.sum(queue, n), whole.sum),
        "scan": (
            lambda: stoker.inclusive_scan(queue, x, out=out),
            lambda: np.cumsum(host, out=host_out),
        ),
        "scan of integers": (
            lambda: stoker.inclusive_scan(queue, n, out=whole_out),
            lambda: np.cumsum(whole, out=host_whole_out),
        ),
        "select": (
            lambda: stoker.select(queue, x, "x < 0.5", out=out),
            lambda: np.compress(host < 0.5, host),
        ),
        "histogram": (
            lambda: stoker.histogram(queue, x, 256, (0, 1)),
            lambda: np.histogram(host, 256, (0, 1))[0],
        ),
        "sort": (sort, lambda: np.sort(host)),
    }


def seconds_of(work: Work, queue: stoker.Queue) -> float:
    start = time.perf_counter()
    work()
    queue.finish()
    return time.perf_counter() - start


def require_equal(name: str, ours: Work, theirs: Work, queue: stoker.Queue) -> None:
    made = ours()
    if isinstance(made, tuple):
        made = made[0][: queue.download(made[1])[0]]
    # NumPy's own running sum of these floats stops growing at 2^24, so it is no reference.
    expected = np.cumsum(floats(made.size), dtype=np.float64) if name == "scan" else theirs()
    tolerance = {"sum": 1e-6, "scan": 1e-4}.get(name, 0)
    if not np.allclose(queue.download(made), expected, rtol=tolerance, atol=0):
        raise SystemExit(f"the {name} is wrong")


def first_call(device: str, name: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(["STOKER_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"], folder)
        command = [sys.executable, __file__, device, "--first", name]
        return float(subprocess.check_output(command, env=os.environ | caches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--count", type=int, default=2**24)
    parser.add_argument("--first", help=argparse.SUPPRESS)
    options = parser.parse_args()
    queue = stoker.Queue(stoker.Device.select(options.device))
    if options.first:
        ours, theirs = jobs(queue, 2**20)[options.first]
        print(seconds_of(ours, queue))
        require_equal(options.first, ours, theirs, queue)
        return

    print(f"{queue.device.info.name}, {options.count} elements, NumPy {np.__version__}")
    print(f"{'':18}{'Stoker, ms':>12}{'NumPy, ms':>12}{'first call, s':>15}")
    for name, (ours, theirs) in jobs(queue, options.count).items():
        require_equal(name, ours, theirs, queue)
        for _ in range(WARMING_CALLS):
            seconds_of(ours, queue)
        rounds = [[seconds_of(work, queue) for work in (ours, theirs)] for _ in range(9)]
        own, peer = (1e3 * statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{name:18}{own:12.2f}{peer:12.2f}{first_call(options.device, name):15.2f}")


if __name__ == "__main__":
    main()
