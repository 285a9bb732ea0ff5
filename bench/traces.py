"""Replays traces of allocations on a CUDA device, beside PyTorch's expandable segments.

A trace is a CSV file with the columns lower, upper and size, as for `stoker bench pool --replay`.
"""

import argparse
import csv
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import stoker


def replay(path: Path, allocate: Callable[[int], Any]) -> tuple[int, float]:
    """The peak of live bytes, and the seconds taken. At one time, frees come first."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = [[int(row[it]) for it in ("lower", "upper", "size")] for row in csv.DictReader(file)]
    events = sorted(
        (when, allocates, number, size)
        for number, (lower, upper, size) in enumerate(rows)
        for when, allocates in ((lower, True), (upper, False))
        if size != 0 and lower != upper
    )
    blocks, live, peak = {}, 0, 0
    start = time.perf_counter()
    for _, allocates, number, size in events:
        if allocates:
            blocks[number] = allocate(size)
        else:
            del blocks[number]
        live += size if allocates else -size
        peak = max(peak, live)
    return peak, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    import torch

    queue = stoker.Queue(stoker.Device.select(options.device))
    pool = queue.device.pool()
    print(f"peak reserved over peak live, and ms: Stoker, then PyTorch {torch.__version__}")
    ratios = []
    for path in options.traces:
        pool.trim()
        pool.reset_peaks()
        peak, our_seconds = replay(path, partial(queue.allocate, dtype="u1"))
        if pool.statistics().peak_live_bytes != peak:
            raise SystemExit(f"the pool has miscounted {path}")
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        _, their_seconds = replay(path, partial(torch.UntypedStorage, device="cuda"))
        ours = pool.statistics().peak_reserved_bytes / peak
        theirs = torch.cuda.max_memory_reserved() / peak
        ratios.append((ours, theirs))
        times = f"{1e3 * our_seconds:8.0f}{1e3 * their_seconds:8.0f}"
        print(f"{path.stem:28}{ours:8.3f}{theirs:8.3f}{times}")
    ours, theirs = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"{'geometric mean':28}{ours:8.3f}{theirs:8.3f}")


if __name__ == "__main__":
    main()
