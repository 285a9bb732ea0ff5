"""Times the conjugate gradients example beside CuPy's `cg`, from host arrays to the answer."""

import argparse
import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import cupyx.scipy.sparse
import cupyx.scipy.sparse.linalg
import numpy as np
import scipy.sparse

import stoker

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/solver/conjugate_gradients.py"
TOLERANCE = 1e-10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+")
    parser.add_argument("--side", type=int, default=100, help="of the grid")
    options = parser.parse_args()
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (options.side, options.side))
    matrix = scipy.sparse.kronsum(line, line, format="csr")
    right = np.random.default_rng(1).random(options.side**2)
    solve = runpy.run_path(str(EXAMPLE))["solve"]

    def ours(device: str) -> Callable[[], Any]:
        queue = stoker.Queue(stoker.Device.select(device))
        return lambda: solve(queue, matrix, right, TOLERANCE)[0]

    def theirs() -> Any:
        on_gpu = cupyx.scipy.sparse.csr_matrix(matrix)
        return cupyx.scipy.sparse.linalg.cg(on_gpu, cupy.asarray(right), rtol=TOLERANCE)[0].get()

    solvers = {f"Stoker on {it}": ours(it) for it in options.devices}
    solvers[f"CuPy {cupy.__version__}"] = theirs
    times: dict[str, list[float]] = {name: [] for name in solvers}
    for _ in range(10):
        for name, solver in solvers.items():
            start = time.perf_counter()
            found = solver()
            times[name].append(time.perf_counter() - start)
            if not np.linalg.norm(matrix @ found - right) < 2 * TOLERANCE * np.linalg.norm(right):
                raise SystemExit(f"the answer of {name} is wrong")
    for name, seconds in times.items():
        print(f"{name:24}{1e3 * statistics.median(seconds[1:]):8.2f} ms")


if __name__ == "__main__":
    main()
