"""Times the pools and caches of PyTorch, CuPy and PyOpenCL on the work of `stoker bench`."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

ITEMS = 64


def churn(allocate: Callable[[int], Any], address: Callable[[Any], int] | None = None) -> float:
    """Nanoseconds to free a random one of 1,000 blocks and allocate another."""
    random = np.random.default_rng(1)
    sizes = np.exp2(random.uniform(12, 26, 200_000)).astype(int).tolist()
    steps = list(zip(random.integers(0, 1000, len(sizes)).tolist(), sizes, strict=True))
    live = [allocate(size) for size in sizes[:1000]]
    for _ in range(2):
        start = time.perf_counter()
        for slot, size in steps:
            live[slot] = None
            live[slot] = allocate(size)
    seconds = time.perf_counter() - start
    if address:
        spans = sorted((address(live[slot]), size) for slot, size in dict(steps).items())
        if any(first + size > second for (first, size), (second, _) in itertools.pairwise(spans)):
            raise SystemExit("two live blocks overlap")
    return seconds / len(steps) * 1e9


def pools() -> None:
    import cupy
    import torch

    print(f"the Python loop alone: {churn(int):.0f} ns")
    taken = churn(cupy.get_default_memory_pool().malloc, int)
    print(f"CuPy's pool: {taken:.0f} ns")
    gpu = torch.device("cuda")
    taken = churn(lambda size: torch.UntypedStorage(size, device=gpu), lambda it: it.data_ptr())
    print(f"PyTorch's pool: {taken:.0f} ns")


def kernel_text(number: int, for_cuda: bool) -> str:
    head = 'extern "C" __global__ void work(' if for_cuda else "kernel void work(global "
    item = "threadIdx.x" if for_cuda else "get_global_id(0)"
    return f"""{head}unsigned* out, float rounds) {{
      unsigned x = {item};
      for (int round = 0; round < (int)rounds; ++round) {{
        x = (x ^ (x >> {1 + number % 29})) * {2 * number + 3}u + {number}u + round;
      }}
      out[{number * ITEMS}u + {item}] = x;
    }}"""


def build(peer: str, count: int) -> None:
    rounds = np.float32(5)
    if peer == "cupy":
        import cupy

        on_device = cupy.zeros(count * ITEMS, np.uint32)
        start = time.perf_counter()
        for number in range(count):
            cupy.RawKernel(kernel_text(number, True), "work")((1,), (ITEMS,), (on_device, rounds))
    else:
        import pyopencl
        import pyopencl.array

        queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
        on_device = pyopencl.array.to_device(queue, np.zeros(count * ITEMS, np.uint32))
        start = time.perf_counter()
        for number in range(count):
            program = pyopencl.Program(queue.context, kernel_text(number, False)).build()
            program.work(queue, (ITEMS,), (ITEMS,), on_device.data, rounds)
    results = on_device.get()
    print(f"{(time.perf_counter() - start) * 1e3:.0f} ms")

    numbers, x = np.divmod(np.arange(count * ITEMS, dtype=np.uint32), np.uint32(ITEMS))
    for step in range(int(rounds)):
        x = (x ^ (x >> (1 + numbers % 29))) * (2 * numbers + 3) + numbers + np.uint32(step)
    if not np.array_equal(results, x):
        raise SystemExit("a wrong result")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["pools", "cupy", "pyopencl"])
    parser.add_argument("--kernels", type=int, default=256)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.what == "pools":
        pools()
    elif options.child:
        build(options.what, options.kernels)
    else:
        with tempfile.TemporaryDirectory() as cache:
            names = ("XDG_CACHE_HOME", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
            environment = os.environ | dict.fromkeys(names, cache)
            for state in ("cold", "warm"):
                print(f"{options.what}, {state}: ", end="", flush=True)
                subprocess.run([sys.executable, *sys.argv, "--child"], check=True, env=environment)


if __name__ == "__main__":
    main()
