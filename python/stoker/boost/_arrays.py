"""Other libraries' arrays, without importing those libraries."""

import sys
from typing import Any

import numpy as np
import numpy.typing as npt

import stoker

Floats = npt.NDArray[np.float32]

_DLPACK_CUDA = 2


def is_frame(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def device_of(data: Any) -> stoker.Device | None:
    """None for the host's memory."""
    if isinstance(data, stoker.Buffer):
        return None if data.pinned else data.device
    if hasattr(data, "__dlpack_device__") and data.__dlpack_device__()[0] == _DLPACK_CUDA:
        return stoker.Device.select(f"cuda:{data.__dlpack_device__()[1]}")
    return None


def as_buffer(data: Any, queue: stoker.Queue) -> stoker.Buffer:
    """Later work on `queue` follows the work on the array so far."""
    if isinstance(data, stoker.Buffer):
        data._lend_to(queue)
        return data
    if hasattr(data, "contiguous"):
        data = data.detach().contiguous()
    elif hasattr(data, "flags") and not data.flags.c_contiguous:
        data = data.copy(order="C")
    return queue.from_dlpack(data)


def like(buffer: stoker.Buffer, data: Any) -> Any:
    """As an array of the library that `data` is from."""
    library = sys.modules.get(type(data).__module__.partition(".")[0])
    return getattr(library, "from_dlpack", lambda same: same)(buffer)


def on_host(data: Any) -> Any:
    if (device := device_of(data)) is None:
        return data
    queue = stoker.Queue(device)
    return queue.download(as_buffer(data, queue))


def as_floats(data: Any, what: str) -> Floats:
    """In C's order. It copies only if it must."""
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.float32), np.nan)
    is_pandas = hasattr(data, "iloc")
    try:
        with np.errstate(over="ignore"):
            array = (
                data.to_numpy(np.float32, na_value=np.nan)
                if is_pandas
                else np.asarray(on_host(data))
            )
            if array.dtype.kind in "cmM":
                raise ValueError(f"their type is {array.dtype}")
            return np.asarray(array, np.float32, order="C")
    except ValueError as error:
        raise stoker.InvalidArgument(f"{what} must be real numbers: {error}") from error
