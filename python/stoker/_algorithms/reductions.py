"""Reductions, scans and histograms.

`values` is a buffer, or an expression whose operands follow by name, as in `transform`. With
`axis=-1` each row is treated by itself, and with `offsets` each segment. A result stays on the
device, so one over the whole input is a buffer of one element.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from stoker import _core
from stoker._algorithms.arguments import (
    Operand,
    Parts,
    Scalar,
    Values,
    output,
    parts_from,
    require_buffers,
    require_same_shape,
    typed_output,
    typed_scalar,
    values_from,
)
from stoker._core import Buffer, InvalidArgument, Queue


def _sum_type(dtype: np.dtype[Any]) -> DTypeLike:
    if dtype.kind == "f":
        return np.promote_types(dtype, np.float32)
    return np.uint64 if dtype.kind == "u" else np.int64


def _running_type(dtype: np.dtype[Any]) -> DTypeLike:
    return _sum_type(dtype) if dtype.kind in "fb" else dtype


def _refuse_mask(out: Buffer) -> None:
    if out.dtype == np.bool_:
        raise InvalidArgument("the result cannot be bool; give an integer `dtype`")


def sum(
    queue: Queue,
    values: Buffer | str,
    /,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    dtype: DTypeLike | None = None,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """Pairwise, with the same bits on every device. Integers are added in 64 bits, as in NumPy."""
    given = values_from(queue, values, operands, size)
    parts = parts_from(given.shape, axis, offsets)
    out = typed_output(queue, out, parts.shape, dtype, _sum_type(given.dtype))
    _refuse_mask(out)
    _core._sum(queue, given.native, out, parts.native)
    return out


def dot(
    queue: Queue,
    x: Buffer,
    y: Buffer,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    dtype: DTypeLike | None = None,
    out: Buffer | None = None,
) -> Buffer:
    """The sum of `x * y`, which have one shape. For the product of matrices, see `matmul`."""
    require_buffers(x=x, y=y)
    require_same_shape(x=x, y=y)
    parts = parts_from(x.shape, axis, offsets)
    out = typed_output(queue, out, parts.shape, dtype, _sum_type(np.result_type(x.dtype, y.dtype)))
    _core._dot(queue, x, y, out, parts.native)
    return out


def _extreme(
    find: Callable[[Queue, Any, Buffer, Any], None],
    queue: Queue,
    given: Values,
    axis: int | None,
    offsets: Buffer | None,
    out: Buffer | None,
) -> Buffer:
    parts = parts_from(given.shape, axis, offsets)
    finds_position = find in (_core._argmin, _core._argmax)
    own_type = np.float32 if given.dtype == np.float16 else given.dtype
    out = output(queue, out, parts.shape, np.int64 if finds_position else own_type)
    find(queue, given.native, out, parts.native)
    return out


def minimum(
    queue: Queue,
    values: Buffer | str,
    /,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """The least value. A NaN wins, as in NumPy. Of no elements, it is the type's greatest."""
    given = values_from(queue, values, operands, size)
    return _extreme(_core._minimum, queue, given, axis, offsets, out)


def maximum(
    queue: Queue,
    values: Buffer | str,
    /,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """The greatest value. A NaN wins, as in NumPy. Of no elements, it is the type's least."""
    given = values_from(queue, values, operands, size)
    return _extreme(_core._maximum, queue, given, axis, offsets, out)


def argmin(
    queue: Queue,
    values: Buffer | str,
    /,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """The first minimum's position in its row or segment. Of no elements, -1."""
    given = values_from(queue, values, operands, size)
    return _extreme(_core._argmin, queue, given, axis, offsets, out)


def argmax(
    queue: Queue,
    values: Buffer | str,
    /,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """The first maximum's position in its row or segment. Of no elements, -1."""
    given = values_from(queue, values, operands, size)
    return _extreme(_core._argmax, queue, given, axis, offsets, out)


def reduce(
    queue: Queue,
    values: Buffer | str,
    /,
    operator: str,
    identity: Scalar,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    dtype: DTypeLike | None = None,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """Combines the values with an associative expression of `a` and `b`, such as `a * b`."""
    given = values_from(queue, values, operands, size)
    parts = parts_from(given.shape, axis, offsets)
    out = typed_output(queue, out, parts.shape, dtype, _running_type(given.dtype))
    _refuse_mask(out)
    _core._reduce(
        queue, given.native, operator, typed_scalar("identity", identity), out, parts.native
    )
    return out


def _scan(
    is_inclusive: bool,
    queue: Queue,
    given: Values,
    operator: str | None,
    identity: Scalar | None,
    segments: Parts,
    out: Buffer,
) -> Buffer:
    _refuse_mask(out)
    if (operator is None) != (identity is None):
        raise InvalidArgument("give both `operator` and `identity`, or neither")
    if operator is None:
        add = _core._inclusive_sum if is_inclusive else _core._exclusive_sum
        add(queue, given.native, out, segments.native)
    else:
        scan = _core._inclusive_scan if is_inclusive else _core._exclusive_scan
        scan(
            queue, given.native, operator, typed_scalar("identity", identity), out, segments.native
        )
    return out


def inclusive_scan(
    queue: Queue,
    values: Buffer | str,
    /,
    operator: str | None = None,
    identity: Scalar | None = None,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    dtype: DTypeLike | None = None,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """Sums up to and with each element, in the values' type. Operators are as in `reduce`."""
    given = values_from(queue, values, operands, size, out)
    parts = parts_from(given.shape, axis, offsets)
    out = typed_output(queue, out, given.shape, dtype, _running_type(given.dtype))
    return _scan(True, queue, given, operator, identity, parts, out)


def exclusive_scan(
    queue: Queue,
    values: Buffer | str,
    /,
    operator: str | None = None,
    identity: Scalar | None = None,
    *,
    axis: int | None = None,
    offsets: Buffer | None = None,
    dtype: DTypeLike | None = None,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """Sums before each element, in the values' type. Operators are as in `reduce`."""
    given = values_from(queue, values, operands, size, out)
    parts = parts_from(given.shape, axis, offsets)
    out = typed_output(queue, out, given.shape, dtype, _running_type(given.dtype))
    return _scan(False, queue, given, operator, identity, parts, out)


def histogram(
    queue: Queue,
    values: Buffer | str,
    /,
    bins: int | Buffer,
    range: tuple[float, float] | None = None,
    *,
    out: Buffer | None = None,
    size: int | None = None,
    **operands: Operand,
) -> Buffer:
    """The counts of `numpy.histogram`: so many `bins` over a `range`, or a buffer of edges."""
    given = values_from(queue, values, operands, size)
    if isinstance(bins, Buffer):
        if range is not None:
            raise InvalidArgument("`bins` has the edges, so there can be no `range`")
        if bins.size < 2:
            raise InvalidArgument("`bins` must have two or more edges")
        out = output(queue, out, (bins.size - 1,), np.int64)
        _core._histogram_by_edges(queue, given.native, bins, out)
        return out
    if not isinstance(bins, int | np.integer):
        raise TypeError(f"`bins` must be a number or a Buffer, not {type(bins).__name__}")
    if range is None:
        raise InvalidArgument("a number of `bins` needs a `range`, as finding one would wait")
    if bins < 1:
        raise InvalidArgument(f"`bins` is {bins}, and must be at least 1")
    out = output(queue, out, (bins,), np.int64)
    if out.size != bins:
        raise InvalidArgument(f"`out` has {out.size} elements, but `bins` is {bins}")
    low, high = range
    _core._histogram(queue, given.native, float(low), float(high), out)
    return out
