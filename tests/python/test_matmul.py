"""stoker.matmul beside NumPy in float64. The mock of cuBLAS skips the tests named `large`."""

import itertools
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from guarded import Guarded

import stoker

TYPES = [np.float16, np.float32, np.float64]


def check(queue, a_shape, b_shape, dtype, *, seed=0, lead=0, **options):
    """Multiplies random operands, which start `lead` elements into their buffers."""
    random = np.random.default_rng(seed)
    a, b = (random.standard_normal(shape).astype(dtype) for shape in (a_shape, b_shape))
    left, right = a.astype(np.float64), b.astype(np.float64)
    left = left.swapaxes(-1, -2) if options.get("transpose_a") else left
    right = right.swapaxes(-1, -2) if options.get("transpose_b") else right
    alpha, beta = options.get("alpha", 1), options.get("beta", 0)
    exact = np.asarray(alpha * (left @ right))
    size = abs(alpha) * (abs(left) @ abs(right))
    before = np.full(exact.shape, np.nan, dtype)
    if beta:
        before[...] = random.standard_normal(exact.shape)
        exact = exact + beta * before.astype(np.float64)
        size = size + abs(beta * before.astype(np.float64))

    held = [Guarded(queue, it, lead * a.itemsize) for it in (a, b, before)]
    result = stoker.matmul(queue, held[0].buffer, held[1].buffer, out=held[2].buffer, **options)
    assert result is held[2].buffer
    # Sums of halves are made in float32, so only the last rounding is a half's.
    sums = np.finfo(np.float64 if dtype == np.float64 else np.float32)
    allowed = 8 * sums.eps * size + np.spacing(abs(exact).astype(dtype))
    assert (abs(held[2].download() - exact) <= allowed).all(), (a_shape, b_shape, lead, options)
    assert np.array_equal(held[0].download(), a)
    assert np.array_equal(held[1].download(), b)


def test_the_result_is_a_new_buffer_of_numpys_shape(queue):
    random = np.random.default_rng(1)
    shapes = [(5,), (5, 5), (2, 3, 5, 5)]
    for a_shape, b_shape in itertools.product(shapes, shapes):
        a, b = (random.integers(-9, 9, it).astype(np.float32) for it in (a_shape, b_shape))
        result = stoker.matmul(queue, queue.upload(a), queue.upload(b))
        assert (result.shape, result.dtype) == (np.shape(a @ b), np.float32)
        assert np.array_equal(queue.download(result), a @ b)


@pytest.mark.parametrize("dtype", TYPES)
def test_random_products(queue, dtype):
    # PoCL is slow to build CLBlast's program for batches, and does so for each precision.
    is_slow = dtype == np.float64 and queue.device.id == "opencl:cpu:0"
    batches = [()] if is_slow else [(), (1,), (3,), (2, 2)]
    for seed in range(40):
        random = np.random.default_rng(seed)
        rows, columns, inner = random.choice([1, 2, 7, 16, 31, 64, 67], 3)
        batch = batches[random.integers(len(batches))]
        a_batch, b_batch = [(batch, batch), (batch, ()), ((), batch)][random.integers(3)]
        transpose_a, transpose_b = map(bool, random.integers(2, size=2))
        check(
            queue,
            a_batch + ((inner, rows) if transpose_a else (rows, inner)),
            b_batch + ((columns, inner) if transpose_b else (inner, columns)),
            dtype,
            seed=seed,
            lead=int(random.choice([0, 1, 3, 64])),
            transpose_a=transpose_a,
            transpose_b=transpose_b,
            alpha=float(random.choice([1, -0.75])),
            beta=float(random.choice([0, 1, 0.5])),
        )


def test_large_products(queue):
    """CLBlast pads these in a workspace, unless their sizes and their places are round."""
    check(queue, (2, 1024, 1024), (1024, 1024), np.float32, transpose_a=True, lead=64)
    check(queue, (1009, 997), (1013, 997), np.float32, transpose_b=True, beta=0.5, lead=1)


def test_a_large_batch(queue):
    check(queue, (70_001, 2, 3), (70_001, 3, 2), np.float32)


@pytest.mark.parametrize("dtype", TYPES)
def test_zero_sizes(queue, dtype):
    check(queue, (0, 3), (3, 4), dtype)
    check(queue, (2, 3), (3, 0), dtype)
    check(queue, (0, 2, 3), (3, 4), dtype)
    check(queue, (2, 0), (0, 3), dtype)
    check(queue, (2, 2, 0), (0, 3), dtype, beta=0.5)


def test_a_factor_of_zero_ignores_its_operands(queue):
    spoilt = queue.upload(np.full((3, 3), np.nan, np.float32))
    out = queue.upload(np.ones((3, 3), np.float32))
    stoker.matmul(queue, spoilt, spoilt, out=out, alpha=0, beta=2)
    assert (queue.download(out) == 2).all()


def test_precision_is_full_unless_less_is_allowed(queue):
    fine = np.float32(1 + 2**-20)
    a, b = queue.upload(np.full((64, 64), fine)), queue.upload(np.eye(64, dtype=np.float32))
    assert (queue.download(stoker.matmul(queue, a, b)) == fine).all()
    rough = queue.download(stoker.matmul(queue, a, b, reduced_precision=True))
    assert (abs(rough - fine) <= 2**-11).all()
    if queue.device.info.name == "CUDA on the host":  # the mock rounds whenever it may
        assert (rough == 1).all()

    # In half precision, this sum would stop growing at 2,048.
    row, column = np.full((1, 2**17), 2**-5, np.float16), np.ones((2**17, 1), np.float16)
    assert queue.download(stoker.matmul(queue, queue.upload(row), queue.upload(column))) == 4096


def test_bad_arguments_are_named(queue):
    def zeros(*shape, dtype=np.float32):
        return queue.upload(np.zeros(shape, dtype))

    square, rows = zeros(4, 4), zeros(7, 4)
    for a, b, options, message in [
        (square, zeros(3, 4), {}, "4 columns cannot meet 3 rows"),
        (zeros(2, 4, 4), zeros(3, 4, 4), {}, "batches must be the same"),
        (zeros(4), square, {"transpose_a": True}, "`a` .* no transpose"),
        (square, zeros(), {}, "`b` .* scalar"),
        (square, zeros(4, 4, dtype=np.float64), {}, "`b` must be float32, and is float64"),
        (zeros(4, 4, dtype=np.int32), square, {}, "`a` must be float16, float32 or float64"),
        (zeros(4, 4, dtype=np.complex64), square, {}, "`a` .* complex64"),
        (square, square, {"beta": 1}, "`beta` needs an `out`"),
        (square, square, {"out": zeros(16)}, r"`out` must be float32 of shape \(4, 4\)"),
        (square, zeros(4, 4), {"out": square}, "`out` overlaps `a`"),
        (square, rows[:4], {"out": rows[3:]}, "`out` overlaps `b`"),
    ]:
        with pytest.raises(stoker.InvalidArgument, match=message):
            stoker.matmul(queue, a, b, **options)


def test_threads_with_their_own_queues(queue):
    def work(seed):
        check(stoker.Queue(queue.device), (31, 16), (16, 7), np.float32, seed=seed)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(24)))


def test_a_missing_library_costs_only_its_feature(run, build, tmp_path):
    (tmp_path / "stoker").mkdir()
    shutil.copy((build / "lib/libstoker.so").resolve(), tmp_path)
    for name in ("opencl.so", "vkfft.so"):
        shutil.copy(build / "lib/stoker" / name, tmp_path / "stoker")
    script = """
import numpy, stoker
queue = stoker.Queue(stoker.Device.select("opencl:cpu"))
square = queue.upload(numpy.ones((2, 2), numpy.complex64))
print(queue.download(stoker.fft.fft(queue, square)).real.tolist(), flush=True)
square = square.view(numpy.float64, (2, 2))
stoker.matmul(queue, square, square)
"""
    path = os.pathsep.join([str(tmp_path), os.environ.get("LD_LIBRARY_PATH", "")])
    done = run(sys.executable, "-c", script, status=1, LD_LIBRARY_PATH=path)
    assert done.stdout == "[[2.0, 0.0], [2.0, 0.0]]\n"
    assert "needs CLBlast" in done.stderr
    assert "libclblast-dev" in done.stderr
