"""Classifies Fashion-MNIST by the nearest training image, with a part on each Dask worker."""

import argparse
import contextlib
import gzip
import time
from pathlib import Path

import distributed
import numpy as np
from numpy.typing import NDArray

import stoker
import stoker.dask

Bytes = NDArray[np.uint8]
BLOCK = 128


def read_idx(path: Path) -> Bytes:
    data = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
    return np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape[0], -1)


def padded(rows: Bytes, step: int) -> Bytes:
    return np.pad(rows, ((0, -len(rows) % BLOCK), (0, -rows.shape[1] % step)))


def search(
    device: stoker.Device, ranks: stoker.Communicator, source: str, data: Path, queries: Bytes
) -> NDArray[np.int64]:
    """The row of each query's nearest image. search.cl says what its kernel takes."""
    training = read_idx(data / "train-images-idx3-ubyte.gz")
    first, end = (len(training) * rank // ranks.size for rank in (ranks.rank, ranks.rank + 1))
    on_gpu = device.info.kind != "cpu"
    queue = stoker.Queue(device)
    references, questions = (
        queue.upload(padded(rows, 64 if on_gpu else 32)) for rows in (training[first:end], queries)
    )
    defines = {"STRIDE": references.shape[1], "BLOCK": BLOCK, "FOR_GPU": int(on_gpu)}
    program = device.build(source, defines=defines)
    # The rows that pad the last block are put too far away to win.
    norms = queue.upload(np.full(len(references), np.iinfo(np.int32).max - 1, np.int32))
    count = end - first
    stoker.sum(queue, "pixel * pixel", pixel=references[:count], axis=-1, out=norms[:count])

    keys = queue.upload(np.full(len(queries), np.iinfo(np.int64).max))
    group = min(device.info.sub_group_size * (8 if on_gpu else 1), 256)
    query_blocks, blocks = len(questions) // BLOCK, len(references) // BLOCK
    runs = min(max(12 * device.info.compute_units // query_blocks, 1), blocks)
    arguments = questions, len(queries), references, norms, blocks, keys
    queue.launch(program.kernel("search"), (query_blocks * group, runs), *arguments, group=group)
    # A key's low half is the row, and the least key is the nearest.
    nearest: NDArray[np.int64] = queue.download(keys) + first
    ranks.all_reduce(nearest, "min")
    return nearest & 0xFFFFFFFF


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--device", help="a device name without an index, such as cuda")
    parser.add_argument("--workers", type=int, help="by default one for each device")
    parser.add_argument("--scheduler", help="the address of a cluster that is running")
    parser.add_argument("--queries", type=int, help="only the first so many test images")
    options = parser.parse_args()
    queries, answers = (
        read_idx(options.data / f"t10k-{name}-ubyte.gz")[: options.queries]
        for name in ("images-idx3", "labels-idx1")
    )
    labels = read_idx(options.data / "train-labels-idx1-ubyte.gz")
    source = Path(__file__).with_name("search.cl").read_text()
    with contextlib.ExitStack() as stack:
        cluster = options.scheduler or stack.enter_context(
            stoker.dask.local_cluster(options.device, n_workers=options.workers)
        )
        client = stack.enter_context(distributed.Client(cluster))
        start = time.perf_counter()
        rows = stoker.dask.run(client, search, source, options.data, queries, device=options.device)
        right = np.count_nonzero(labels[rows[0]] == answers)
        print(f"{right} of {len(queries)} right in {time.perf_counter() - start:.3f} s")


if __name__ == "__main__":
    main()
