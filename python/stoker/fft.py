"""Fourier transforms with the names and conventions of `numpy.fft`, along up to three axes.

Each takes a buffer of float32, float64, complex64 or complex128, keeps its precision, and gives a
new buffer or `out`. None waits for the queue. A result is accurate, but its bits vary by device.
"""

from collections.abc import Sequence
from typing import Literal

from stoker._core import Buffer, Queue, _fft

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "ifft",
    "ifft2",
    "ifftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]

_Norm = Literal["backward", "ortho", "forward"] | None


def fft(
    queue: Queue,
    x: Buffer,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The transform along one axis, which is first cut or padded with zeros to `n` points."""
    return _fft("fft", queue, x, n, [axis], norm, out)


def ifft(
    queue: Queue,
    x: Buffer,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The inverse of `fft`."""
    return _fft("ifft", queue, x, n, [axis], norm, out)


def rfft(
    queue: Queue,
    x: Buffer,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The first `n // 2 + 1` frequencies of a real signal."""
    return _fft("rfft", queue, x, n, [axis], norm, out)


def irfft(
    queue: Queue,
    x: Buffer,
    n: int | None = None,
    axis: int = -1,
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The real signal of `n` points, by default `2 * (m - 1)` for `m` frequencies."""
    return _fft("irfft", queue, x, n, [axis], norm, out)


def fft2(
    queue: Queue,
    x: Buffer,
    s: Sequence[int] | None = None,
    axes: Sequence[int] = (-2, -1),
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The transform along two axes, which are first cut or padded with zeros to the sizes `s`."""
    return _fft("fft2", queue, x, s, axes, norm, out)


def ifft2(
    queue: Queue,
    x: Buffer,
    s: Sequence[int] | None = None,
    axes: Sequence[int] = (-2, -1),
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The inverse of `fft2`."""
    return _fft("ifft2", queue, x, s, axes, norm, out)


def rfft2(
    queue: Queue,
    x: Buffer,
    s: Sequence[int] | None = None,
    axes: Sequence[int] = (-2, -1),
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """`fft2` of a real signal, with half the frequencies along the last of `axes`."""
    return _fft("rfft2", queue, x, s, axes, norm, out)


def irfft2(
    queue: Queue,
    x: Buffer,
    s: Sequence[int] | None = None,
    axes: Sequence[int] = (-2, -1),
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The real signal of the sizes `s` whose `rfft2` is `x`."""
    return _fft("irfft2", queue, x, s, axes, norm, out)


def fftn(
    queue: Queue,
    x: Buffer,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The transform along `axes`: by default all of them, or the last `len(s)`."""
    return _fft("fftn", queue, x, s, axes, norm, out)


def ifftn(
    queue: Queue,
    x: Buffer,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The inverse of `fftn`."""
    return _fft("ifftn", queue, x, s, axes, norm, out)


def rfftn(
    queue: Queue,
    x: Buffer,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """`fftn` of a real signal, with half the frequencies along the last of `axes`."""
    return _fft("rfftn", queue, x, s, axes, norm, out)


def irfftn(
    queue: Queue,
    x: Buffer,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: _Norm = None,
    out: Buffer | None = None,
) -> Buffer:
    """The real signal of the sizes `s` whose `rfftn` is `x`."""
    return _fft("irfftn", queue, x, s, axes, norm, out)
