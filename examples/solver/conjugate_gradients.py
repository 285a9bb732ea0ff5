"""Solves a sparse system by conjugate gradients, and checks the answer against SciPy's.

    python conjugate_gradients.py [--side 300] [--device cuda]

Every number of the iteration stays on the device, and the answer has the same bits on any device.
"""

import argparse
import hashlib
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from numpy.typing import NDArray

import stoker

# Only these iterations wait for the device, to look at the residual.
CHECK_EVERY = 16


def solve(
    queue: stoker.Queue, matrix: Any, right: NDArray[Any], tolerance: float = 1e-10
) -> tuple[NDArray[Any], int]:
    """For a symmetric, positive definite matrix in CSR form. Also gives the iterations taken."""
    entry, column, rows = map(queue.upload, (matrix.data, matrix.indices, matrix.indptr))
    x, r, p = map(queue.upload, (np.zeros_like(right), right, right))
    rr = stoker.dot(queue, r, r)
    goal = tolerance**2 * queue.download(rr)[0]

    def iterate() -> None:
        # The matrix times p is a sum over each row's segment of the entries.
        q = stoker.sum(queue, "entry * p[column]", entry=entry, p=p, column=column, offsets=rows)
        pq = stoker.dot(queue, p, q)
        # The residual may reach zero between two checks.
        step = stoker.transform(queue, "rr == 0 ? 0 : rr / pq", rr=rr, pq=pq)
        stoker.transform(queue, "x + step[0] * p", x=x, step=step, p=p, out=x)
        stoker.transform(queue, "r - step[0] * q", r=r, step=step, q=q, out=r)
        old = stoker.transform(queue, "rr", rr=rr)
        stoker.dot(queue, r, r, out=rr)
        turned = "r + (old[0] == 0 ? 0 : rr[0] / old[0]) * p"
        stoker.transform(queue, turned, r=r, old=old, rr=rr, p=p, out=p)

    # An iteration is several short kernels, which a graph submits for the cost of one.
    iteration = queue.capture(iterate)
    for count in range(0, 10 * len(right) + CHECK_EVERY, CHECK_EVERY):
        if queue.download(rr)[0] <= goal:
            return queue.download(x), count
        for _ in range(CHECK_EVERY):
            queue.replay(iteration)
    raise SystemExit("it did not converge; is the matrix symmetric and positive definite?")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=300, help="of the grid")
    parser.add_argument("--device")
    options = parser.parse_args()
    queue = stoker.Queue(stoker.Device.select(options.device) if options.device else None)

    # Poisson's equation on a square grid.
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (options.side, options.side))
    matrix = scipy.sparse.kronsum(line, line, format="csr")
    right = np.random.default_rng(1).random(options.side**2)

    found, iterations = solve(queue, matrix, right)
    expected = scipy.sparse.linalg.spsolve(matrix, right)
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    digest = hashlib.sha256(found.tobytes()).hexdigest()[:16]
    print(f"{len(right)} unknowns in {iterations} iterations, with the digest {digest}")
    print(f"the answer differs from SciPy's by {error:.1e}")
    if not error < 1e-8:
        raise SystemExit("that is too much")


if __name__ == "__main__":
    main()
