"""Algorithms that work on each element by itself."""

import numpy as np
from numpy.typing import DTypeLike

from stoker import _core
from stoker._algorithms.arguments import (
    Operand,
    Scalar,
    as_bits,
    output,
    require_buffers,
    require_same_type,
    typed_output,
    typed_scalar,
    values_from,
)
from stoker._core import Buffer, InvalidArgument, Queue


def transform(
    queue: Queue,
    expression: str,
    /,
    *,
    out: Buffer | None = None,
    dtype: DTypeLike | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """One expression of OpenCL C for each element: `transform(queue, "a * x + y", a=2, x=x, y=y)`.

    `i` is the index. The result has the type that C gives it, unless `dtype` or `out` has another.
    """
    if not isinstance(expression, str):
        raise TypeError(f"`expression` must be text, not {type(expression).__name__}")
    values = values_from(queue, expression, operands, size, out)
    out = typed_output(queue, out, values.shape, dtype, values.dtype)
    if out.dtype == np.bool_:
        values.native = (f"({expression}\n) != 0", *values.native[1:])
    _core._transform(queue, values.native, out)
    return out


def fill(queue: Queue, out: Buffer, value: Scalar) -> Buffer:
    """Sets every element of `out` to `value`, and returns `out`."""
    require_buffers(out=out)
    _core._fill(queue, out, typed_scalar("value", bool(value) if out.dtype == np.bool_ else value))
    return out


def sequence(
    queue: Queue,
    size: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    start: Scalar = 0,
    step: Scalar = 1,
    out: Buffer | None = None,
) -> Buffer:
    """`start + i * step`. The type is int64, or float64 if either of those is a float."""
    if size is None and out is None:
        raise InvalidArgument("sequence needs a `size` or `out`")
    first, stride = typed_scalar("start", start), typed_scalar("step", step)
    usual = np.float64 if "f" in (first.dtype.kind, stride.dtype.kind) else np.int64
    out = typed_output(queue, out, (size or 0,), dtype, usual)
    if size not in (None, out.size):
        raise InvalidArgument(f"`out` has {out.size} elements, but `size` is {size}")
    _core._sequence(queue, out, first, stride)
    return out


def gather(queue: Queue, source: Buffer, indices: Buffer, *, out: Buffer | None = None) -> Buffer:
    """`source.flat[indices]`. An index out of range makes the next `download` or `finish` raise."""
    require_buffers(source=source, indices=indices)
    out = output(queue, out, indices.shape, source.dtype)
    require_same_type(source=source, out=out)
    _core._gather(queue, as_bits("source", source), indices, as_bits("out", out))
    return out


def scatter(queue: Queue, values: Buffer, indices: Buffer, out: Buffer) -> Buffer:
    """`out.flat[indices] = values`. Of the values for a repeated index, any one is written."""
    require_buffers(values=values, indices=indices, out=out)
    require_same_type(values=values, out=out)
    _core._scatter(queue, as_bits("values", values), indices, as_bits("out", out))
    return out
