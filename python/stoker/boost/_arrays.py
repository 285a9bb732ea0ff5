"""Other libraries' arrays, without importing those libraries."""

import decimal
import importlib.util
import numbers
import os
import sys
from typing import Any

import numpy as np
import numpy.typing as npt

import stoker

Floats = npt.NDArray[np.float32]

NUMBERS = (numbers.Real, decimal.Decimal, np.bool_)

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


def as_table(data: Any) -> tuple[Any, list[str] | None]:
    """A frame, a sparse matrix or an array, and the names of its columns if it has them."""
    if isinstance(data, str | os.PathLike):
        raise stoker.InvalidArgument(f"only a DMatrix takes a file's name; read {data} first")
    if is_sparse(data) or np.ma.isMaskedArray(data):
        return data, None
    data = collected(data)
    if hasattr(data, "to_frame"):
        data = data.to_frame()
    is_other_frame = type(data).__module__.partition(".")[0] in ("polars", "pyarrow", "cudf")
    if is_other_frame and len(getattr(data, "shape", ())) == 2:
        if not all(map(importlib.util.find_spec, ("pandas", "pyarrow"))):
            # Numbers need neither.
            return np.asarray(data), list(getattr(data, "column_names", data.columns))
        data = data.to_pandas()
    if is_frame(data):
        names = [" ".join(map(str, it)) if isinstance(it, tuple) else it for it in data.columns]
        return data, [str(name) for name in names]
    return data if device_of(data) else np.asarray(data), None


def collected(data: Any) -> Any:
    """Polars computes a lazy frame only when asked to."""
    is_lazy = "polars" in sys.modules and isinstance(data, sys.modules["polars"].LazyFrame)
    return data.collect() if is_lazy else data


def as_floats(data: Any, what: str) -> Floats:
    """In C's order. It copies only if it must."""
    try:
        with np.errstate(over="ignore"):
            if hasattr(data, "iloc"):
                _require_real(*(data.dtypes if data.ndim == 2 else [data.dtype]))
                return np.asarray(data.to_numpy(np.float32, na_value=np.nan), order="C")
            if np.ma.isMaskedArray(data):
                _require_real(data.dtype)
                data = np.ma.filled(data.astype(np.float32), np.nan)
            array = np.asarray(on_host(collected(data)))
            _require_real(array.dtype)
            if array.dtype == object and "pandas" in sys.modules:
                array = np.where(sys.modules["pandas"].isna(array), np.nan, array)
            return np.asarray(array, np.float32, order="C")
    except ValueError as error:
        raise stoker.InvalidArgument(f"{what} must be real numbers: {error}") from error


def _require_real(*dtypes: Any) -> None:
    for dtype in dtypes:
        if dtype.kind in "cmM":
            raise ValueError(f"their type is {dtype}")
