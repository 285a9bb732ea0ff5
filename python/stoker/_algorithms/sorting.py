"""Stable sorts, in NumPy's order: -0 equals +0, and every NaN is larger than infinity.

With `axis=-1` each row is sorted by itself, and with `offsets` each segment.
"""

import numpy as np
from numpy.typing import DTypeLike

from stoker import _core
from stoker._algorithms.arguments import (
    as_bits,
    output,
    parts_from,
    require_buffers,
    require_same_shape,
    typed_output,
)
from stoker._core import Buffer, InvalidArgument, Queue


def sort(
    queue: Queue,
    keys: Buffer,
    *,
    descending: bool = False,
    axis: int | None = None,
    offsets: Buffer | None = None,
) -> None:
    """Sorts the keys in place. Equal keys keep their order."""
    require_buffers(keys=keys)
    _core._sort(queue, keys, descending, parts_from(keys.shape, axis, offsets).native)


def sort_pairs(
    queue: Queue,
    keys: Buffer,
    values: Buffer,
    *,
    descending: bool = False,
    axis: int | None = None,
    offsets: Buffer | None = None,
) -> None:
    """Sorts the keys in place, and moves each value with its key."""
    require_buffers(keys=keys, values=values)
    require_same_shape(keys=keys, values=values)
    parts = parts_from(keys.shape, axis, offsets)
    _core._sort_pairs(queue, keys, as_bits("values", values), descending, parts.native)


def argsort(
    queue: Queue,
    keys: Buffer,
    *,
    descending: bool = False,
    axis: int | None = None,
    offsets: Buffer | None = None,
    dtype: DTypeLike | None = None,
    out: Buffer | None = None,
) -> Buffer:
    """The position in its row or segment of each key in sorted order, by default as int64."""
    require_buffers(keys=keys)
    parts = parts_from(keys.shape, axis, offsets)
    out = typed_output(queue, out, keys.shape, dtype, np.int64)
    _core._argsort(queue, keys, out, descending, parts.native)
    return out


def top_k(queue: Queue, keys: Buffer, k: int, *, descending: bool = True) -> tuple[Buffer, Buffer]:
    """The first `k` keys that a sort would give, by default the largest, and their positions."""
    require_buffers(keys=keys)
    if not 0 <= k <= keys.size:
        raise InvalidArgument(f"top_k: `k` is {k}, but `keys` has {keys.size} elements")
    out, positions = queue.allocate(k, keys.dtype), queue.allocate(k, np.int64)
    _core._top_k(queue, keys, out, positions, descending)
    return out, positions


def lower_bound(
    queue: Queue, sorted: Buffer, values: Buffer, *, out: Buffer | None = None
) -> Buffer:
    """For each value, how many of the ascending keys are less, as `numpy.searchsorted` has it."""
    require_buffers(sorted=sorted, values=values)
    out = output(queue, out, values.shape, np.int64)
    _core._lower_bound(queue, sorted, values, out)
    return out
