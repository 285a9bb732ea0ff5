"""Times examples/nearest beside PyTorch on a GPU, or beside NumPy on the CPU."""

import argparse
import gzip
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Search = Callable[[], Any]
EXPECTED_RIGHT = 8497


def read_idx(path: Path) -> NDArray[np.uint8]:
    data = gzip.decompress(path.read_bytes())
    count = int.from_bytes(data[4:8], "big")
    return np.frombuffer(data, np.uint8, offset=4 + 4 * data[3]).reshape(count, -1)


def torch_searches(train: NDArray[np.uint8], test: NDArray[np.uint8]) -> dict[str, Search]:
    import torch

    references = torch.tensor(train, device="cuda", dtype=torch.float32)
    queries = torch.tensor(test, device="cuda", dtype=torch.float32)
    centred_references, centred_queries = references - 128, queries - 128

    def cdist() -> Any:
        torch.backends.cuda.matmul.allow_tf32 = False
        return torch.cdist(queries, references).argmin(1).cpu().numpy()

    def tf32() -> Any:
        torch.backends.cuda.matmul.allow_tf32 = True
        norms = centred_references.square().sum(1)
        scores = torch.addmm(norms, centred_queries, centred_references.T, alpha=-2)
        return scores.argmin(1).cpu().numpy()

    return {"torch.cdist and argmin, float32": cdist, "PyTorch, TF32 of centred pixels": tf32}


def numpy_searches(train: NDArray[np.uint8], test: NDArray[np.uint8]) -> dict[str, Search]:
    references = train.astype(np.float32) - 128
    queries = test.astype(np.float32) - 128

    def in_batches(batch: int) -> Search:
        def search() -> Any:
            half_norms = np.einsum("ij,ij->i", references, references) / 2
            scores = np.empty((batch, len(references)), np.float32)
            nearest = []
            for first in range(0, len(queries), batch):
                np.matmul(queries[first : first + batch], references.T, out=scores)
                nearest.append(np.subtract(half_norms, scores, out=scores).argmin(1))
            return np.concatenate(nearest)

        return search

    return {f"NumPy float32, batches of {batch}": in_batches(batch) for batch in (500, 2500)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="Stoker's device names, all CPUs or all GPUs")
    parser.add_argument("--program", type=Path, default=Path("build/bin/nearest"))
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    options = parser.parse_args()
    on_cpu = options.devices[0].endswith("cpu")
    repeat = 3 if on_cpu else 31

    for device in options.devices:
        command = [
            options.program,
            "--data",
            options.data,
            "--device",
            device,
            f"--repeat={repeat}",
        ]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        timing = re.search(r"search alone: (\S+) ms", output)
        if timing is None or f"\n{EXPECTED_RIGHT} of 10000 right" not in output:
            raise SystemExit(f"a wrong result on {device}:\n{output}")
        print(f"{'Stoker on ' + device:36} {float(timing[1]):10.2f} ms  {EXPECTED_RIGHT} right")

    train, test = (read_idx(options.data / f"{p}-images-idx3-ubyte.gz") for p in ("train", "t10k"))
    known, wanted = (
        read_idx(options.data / f"{p}-labels-idx1-ubyte.gz") for p in ("train", "t10k")
    )
    for name, search in (numpy_searches if on_cpu else torch_searches)(train, test).items():
        right = int((known[search()] == wanted).sum())
        if abs(right - EXPECTED_RIGHT) > 5:
            raise SystemExit(f"{name} got {right} right")
        seconds = []
        for _ in range(repeat):
            start = time.perf_counter()
            search()
            seconds.append(time.perf_counter() - start)
        print(f"{name:36} {statistics.median(seconds) * 1e3:10.2f} ms  {right} right")


if __name__ == "__main__":
    main()
