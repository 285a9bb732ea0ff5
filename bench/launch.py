"""Times a launch from Python beside CuPy's RawKernel, on CUDA, or PyOpenCL."""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import stoker

ITEMS, LAUNCHES, ROUNDS = 64, 2000, 21
PORTABLE = "kernel void add(global int* v, int n) { v[get_global_id(0)] += n; }"
CUDA = 'extern "C" __global__ void add(int* v, int n) { v[threadIdx.x] += n; }'
ONE = np.int32(1)


@dataclass
class Way:
    name: str
    launch: Callable[[], object]
    download: Callable[[], Any]


def with_stoker(device: stoker.Device) -> Way:
    queue, kernel = stoker.Queue(device), device.kernel(PORTABLE, "add")
    values = queue.upload(np.zeros(ITEMS, np.int32))
    return Way(
        "Stoker", lambda: queue.launch(kernel, ITEMS, values, 1), lambda: queue.download(values)
    )


def with_cupy(_: stoker.Device) -> Way:
    import cupy

    cupy.cuda.Stream(non_blocking=True).use()
    kernel, values = cupy.RawKernel(CUDA, "add"), cupy.zeros(ITEMS, np.int32)
    return Way("CuPy", lambda: kernel((1,), (ITEMS,), (values, ONE)), values.get)


def with_pyopencl(device: stoker.Device) -> Way:
    import pyopencl
    import pyopencl.array

    every = (one for platform in pyopencl.get_platforms() for one in platform.get_devices())
    same = next(one for one in every if one.name.strip() == device.info.name)
    queue = pyopencl.CommandQueue(pyopencl.Context([same]))
    kernel = pyopencl.Program(queue.context, PORTABLE).build().add
    kernel.set_scalar_arg_dtypes([None, np.int32])
    values = pyopencl.array.to_device(queue, np.zeros(ITEMS, np.int32))
    data = values.data
    return Way("PyOpenCL", lambda: kernel(queue, (ITEMS,), (ITEMS,), data, 1), values.get)


def microseconds(way: Way) -> tuple[float, float]:
    """A launch's time until the call returns, and until the work is done."""
    launch, before = way.launch, way.download()
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        launch()
    submitted = time.perf_counter()
    after = way.download()
    done = time.perf_counter()
    if not np.array_equal(after, before + LAUNCHES):
        raise SystemExit(f"{way.name} gave a wrong result")
    return (submitted - start) / LAUNCHES * 1e6, (done - start) / LAUNCHES * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="a name of CUDA or OpenCL")
    device = stoker.Device.select(parser.parse_args().device)
    peer = with_cupy if device.info.backend == "cuda" else with_pyopencl
    ways = with_stoker(device), peer(device)
    rounds = [[microseconds(way) for way in ways] for _ in range(ROUNDS)]
    print(device)
    for way, times in zip(ways, zip(*rounds, strict=True), strict=True):
        submit, whole = map(statistics.median, zip(*times, strict=True))
        print(f"{way.name}: {submit:.2f} us to submit, {whole:.2f} us with the work")


if __name__ == "__main__":
    main()
