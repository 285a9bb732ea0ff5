"""Arrays that are on a device, and are made ready for the trees there."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import stoker
from stoker.boost._arrays import as_buffer, device_of


def floats_on(
    device: stoker.Device | None,
    data: Any,
    missing: float | np.float32 = np.nan,
    columns: Sequence[int] | None = None,
) -> stoker.Buffer | None:
    """The array as float32 that any queue may read at once, with NaN for `missing` and with only
    those columns. It copies only if it must. None if the array is not on that device."""
    if device is None or device_of(data) != device or 0 in data.shape:
        return None
    queue = stoker.Queue(device)
    floats = as_buffer(data, queue)
    if floats.dtype.kind not in "biuf":
        raise stoker.InvalidArgument(f"the values must be real numbers, not {floats.dtype}")
    if columns is not None:
        rows, width = floats.shape
        floats = stoker.transform(
            queue,
            "(float)x[i / count * width + columns[i % count]]",
            x=floats,
            columns=queue.upload(np.array(columns, np.int32)),
            count=len(columns),
            width=width,
            size=rows * len(columns),
        ).reshape((rows, len(columns)))
    if floats.dtype != np.float32 or not np.isnan(missing):
        floats = stoker.transform(
            queue, "(float)x == missing ? NAN : (float)x", x=floats, missing=np.float32(missing)
        )
    queue.finish()
    return floats
