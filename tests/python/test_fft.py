"""stoker.fft beside NumPy in float64. The mock of cuFFT skips the tests named `large`.

Each new size costs a build on OpenCL. STOKER_TEST_SEEDS=100:400 tries more random cases.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from guarded import Guarded

import stoker

SEEDS = range(*map(int, os.environ.get("STOKER_TEST_SEEDS", "0:8").split(":")))


def random_values(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def assert_close(result, exact, what=None):
    error = np.linalg.norm((result - exact).ravel())
    assert error <= 10 * np.finfo(result.dtype).eps * np.linalg.norm(exact.ravel()), what


def check(queue, name, shape, dtype, *, seed=0, lead=0, **options):
    """Transforms random values, which start `lead` real numbers into their buffers."""
    x = random_values(shape, dtype, seed)
    exact = getattr(np.fft, name)(x.astype(np.result_type(x, np.float64)), **options)
    real = np.finfo(dtype).dtype
    result_type = real if exact.dtype.kind == "f" else np.result_type(real, np.complex64)
    held = Guarded(queue, x, lead * real.itemsize)
    out = Guarded(queue, np.full(exact.shape, np.nan, result_type), lead * real.itemsize)
    assert getattr(stoker.fft, name)(queue, held.buffer, out=out.buffer, **options) is out.buffer
    assert_close(out.download(), exact, (name, shape, dtype, lead, options))
    assert np.array_equal(held.download(), x)


def test_each_function_has_numpys_defaults_and_norms(queue):
    """The input of a real inverse is random too, and so is not Hermitian."""
    for name in stoker.fft.__all__:
        dtype = np.float32 if name.startswith("r") else np.complex64
        x = random_values((4, 4, 3 if name.startswith("ir") else 4), dtype)
        for norm in (None, "backward", "ortho", "forward"):
            exact = getattr(np.fft, name)(x.astype(np.result_type(x, np.float64)), norm=norm)
            result = getattr(stoker.fft, name)(queue, queue.upload(x), norm=norm)
            assert result.dtype == (np.float32 if name.startswith("ir") else np.complex64)
            assert result.shape == exact.shape
            assert_close(queue.download(result), exact, (name, norm))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_axes_lengths_and_places(queue, seed):
    random = np.random.default_rng(seed)
    name = ["fftn", "ifftn", "rfftn", "irfftn"][seed % 4]
    shape = tuple(map(int, random.choice([1, 2, 3, 5, 8, 17], random.integers(1, 6))))
    count = random.integers(1, min(len(shape), 3) + 1)
    axes = [int(it - len(shape) * random.integers(2)) for it in random.permutation(len(shape))]
    axes = axes[:count]
    lengths = [int(random.choice([shape[it], shape[it], 1, 4, 7])) for it in axes]
    types = [np.float32, np.float64] + [np.complex64, np.complex128] * (0 if name[0] == "r" else 3)
    dtype = types[random.integers(len(types))]
    norm = str(random.choice(["backward", "ortho", "forward"]))
    lead = int(random.choice([0, 1, 2, 3]))
    check(queue, name, shape, dtype, seed=seed, lead=lead, s=lengths, axes=axes, norm=norm)


def test_odd_and_prime_lengths(queue):
    check(queue, "rfft2", (2, 5, 19), np.float64, lead=2)
    check(queue, "irfft2", (2, 5, 10), np.complex128, s=(5, 19), lead=2)


def test_axes_of_one_point(queue):
    check(queue, "fft", (3, 1), np.complex64)
    check(queue, "fft", (3, 5), np.float32, n=1)
    check(queue, "rfft2", (4, 4, 1), np.float32)
    check(queue, "irfft2", (4, 4, 3), np.complex64, s=(4, 1))
    check(queue, "irfft", (3, 1), np.complex64, n=1)


def test_large_primes(queue):
    """VkFFT takes these in several passes through a workspace, and the real ones as complex."""
    check(queue, "rfft", (2, 100_003), np.float32)
    check(queue, "irfft", (2, 2050), np.complex64, n=4099)


def test_large_lengths_that_have_gone_wrong(queue):
    """With a setting that VkFFT's tables ignore, and through the vectoriser of Intel's driver."""
    check(queue, "ifft2", (2, 331, 4), np.complex64)
    check(queue, "fft", (2346,), np.complex128)


def test_a_large_batch(queue):
    check(queue, "fft2", (70_001, 4, 4), np.complex64)


def test_in_place(queue):
    x = random_values((4, 4, 4), np.complex64)
    for name, axes in [("fftn", (0, 1, 2)), ("ifftn", (1, 2)), ("fftn", (0,))]:
        buffer = queue.upload(x)
        getattr(stoker.fft, name)(queue, buffer, axes=axes, out=buffer)
        assert_close(
            queue.download(buffer), getattr(np.fft, name)(x.astype(np.complex128), axes=axes)
        )


def test_the_rows_of_a_batch_do_not_mix(queue):
    x = random_values((16, 4), np.float32)
    x[0], x[2] = np.nan, 1e30
    spectra = stoker.fft.rfft(queue, queue.upload(x))
    assert_close(queue.download(spectra)[1::2], np.fft.rfft(x[1::2].astype(np.float64)))
    assert_close(queue.download(stoker.fft.irfft(queue, spectra))[1::2], x[1::2])


def test_zero_sizes(queue):
    check(queue, "rfft", (0, 8), np.float32)
    check(queue, "ifft2", (3, 0, 4, 4), np.complex128)
    empty = queue.upload(np.zeros((2, 0), np.complex64))
    assert np.array_equal(queue.download(stoker.fft.fft(queue, empty, n=3)), np.zeros((2, 3)))


def test_bad_arguments_are_named(queue):
    def zeros(*shape, dtype=np.complex64):
        return queue.upload(np.zeros(shape, dtype))

    square, rows = zeros(4, 4), zeros(7, 4)
    as_real = square[:2].view(np.float32, (4, 4))
    for name, x, options, message in [
        ("fft", zeros(4, 0), {}, "axis 1 has no points"),
        ("fft", square, {"n": 0}, "axis 1 has no points"),
        ("fft", square, {"n": -1}, "negative"),
        ("irfft", zeros(4, 1), {}, "axis 1 has no points"),
        ("fft", square, {"axis": -3}, "no axis -3"),
        ("fft", zeros(), {}, "0 dimensions"),
        ("fft2", zeros(4), {}, "`x` has 1 dimensions"),
        ("fft2", square, {"axes": (1, -1)}, "axis 1 twice"),
        ("fft2", square, {"s": (4,)}, "1 lengths for 2 axes"),
        ("fftn", zeros(2, 2, 2, 2), {}, "at most three axes"),
        ("fftn", square, {"axes": ()}, "cannot be empty"),
        ("fft", square, {"norm": "none"}, "`norm` must be"),
        ("rfft", square, {}, "`x` must be real"),
        ("fft", zeros(4, dtype=np.int32), {}, "`x` must hold float32 or float64.*int32"),
        ("fft", zeros(4, dtype=np.float16), {}, "`x` must hold float32 or float64.*float16"),
        ("fft", square, {"out": zeros(4, 4, dtype=np.complex128)}, "`out` must be complex64"),
        ("irfft", square, {"out": as_real}, r"`out` must be float32 of shape \(4, 6\)"),
        ("fft", rows[:4], {"out": rows[3:]}, "`out` overlaps `x` in part"),
        ("fft", as_real, {"out": square}, "`out` overlaps `x`"),
    ]:
        with pytest.raises(stoker.InvalidArgument, match=message):
            getattr(stoker.fft, name)(queue, x, **options)


def test_threads_share_a_plan(queue):
    def work(seed):
        check(stoker.Queue(queue.device), "fftn", (4, 4, 4), np.complex64, seed=seed)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(24)))


def test_planning_keeps_the_locale_and_the_process_ends_under_queued_work(run):
    script = """
import locale, numpy, stoker
locale.setlocale(locale.LC_ALL, "C.UTF-8")
queue = stoker.Queue(stoker.Device.select("opencl:cpu"))
stoker.fft.fft(queue, queue.upload(numpy.ones((16, 4), numpy.complex64)))
print(locale.setlocale(locale.LC_ALL))
"""
    assert run(sys.executable, "-c", script).stdout == "C.UTF-8\n"
