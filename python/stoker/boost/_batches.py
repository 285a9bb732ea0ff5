"""Data that comes in batches."""

import abc
import contextlib
import math
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

import stoker
from stoker.boost._arrays import (
    as_floats,
    as_table,
    collected,
    device_of,
    is_frame,
    is_sparse,
    on_host,
)
from stoker.boost._device_arrays import floats_on

_UNLIKE = "the iterator's batches differ in their type or columns"


class DataIter(abc.ABC):
    """Gives a DMatrix its rows in batches, which are read once.

    Arrays on a device stay there while they fit. With a `cache_prefix`, dense arrays go to a file
    in that prefix's folder, and not into the host's memory.
    """

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix = cache_prefix

    @abc.abstractmethod
    def reset(self) -> None:
        """Goes back to the first batch."""

    @abc.abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Calls `input_data(data=..., label=...)` and returns True, or at the end returns False."""


def gather(batches: DataIter) -> dict[str, Any]:
    """DMatrix's arguments for all the batches together."""
    given: list[dict[str, Any]] = []
    rows = _Rows(getattr(batches, "cache_prefix", None))

    def keep(*by_place: Any, data: Any = None, **arguments: Any) -> None:
        if by_place:
            raise TypeError("Keyword arguments only: call input_data(data=..., label=...)")
        if data is None:
            raise stoker.InvalidArgument("the iterator gave no data")
        # An iterator may use the same memory for its next batch.
        rows.add(as_table(data)[0])
        given.append(
            {
                name: it if name.startswith("feature_") else np.array(on_host(collected(it)))
                for name, it in arguments.items()
                if it is not None
            }
        )

    with contextlib.closing(rows):
        batches.reset()
        while batches.next(keep):
            pass
        batches.reset()
        if not given:
            raise stoker.InvalidArgument("the iterator gave no data")
        if any(batch.keys() != given[0].keys() for batch in given):
            raise stoker.InvalidArgument("the iterator's batches must all have the same arguments")
        return {"data": rows.joined()} | {
            name: first if name.startswith("feature_") else _joined([it[name] for it in given])
            for name, first in given[0].items()
        }


class _Rows:
    """Copies of the batches' features: all on one device, all in a file, or all in memory."""

    def __init__(self, cache_prefix: str | os.PathLike[str] | None) -> None:
        self._folder = None if cache_prefix is None else Path(f"{cache_prefix}-rows").parent
        self._on_device: list[stoker.Buffer] = []
        self._on_host: list[Any] = []
        self._file: IO[bytes] | None = None
        self._shapes: list[tuple[int, ...]] = []

    def add(self, batch: Any) -> None:
        self._shapes.append(batch.shape)
        if batch.shape[1:] != self._shapes[0][1:]:
            raise stoker.InvalidArgument(_UNLIKE)
        if (copy := self._copy_on_device(batch)) is not None:
            self._on_device.append(copy)
            return
        while self._on_device:
            self._add_on_host(on_host(self._on_device.pop(0)))
        self._add_on_host(as_floats(batch, "the values") if device_of(batch) else batch)

    def joined(self) -> Any:
        shape = (sum(it[0] for it in self._shapes), *self._shapes[0][1:])
        if self._file is not None:
            self._file.flush()
            return np.memmap(self._file, np.float32, "r", shape=shape)
        if not self._on_device:
            return _joined(self._on_host)
        queue = stoker.Queue(self._on_device[0].device)
        whole, first = queue.allocate(shape, np.float32), 0
        for batch in self._on_device:
            queue.copy(batch, whole[first : (first := first + len(batch))])
        queue.finish()
        return whole

    def close(self) -> None:
        """The file has no name, so it goes when the last array that maps it does."""
        if self._file is not None:
            self._file.close()

    def _copy_on_device(self, batch: Any) -> stoker.Buffer | None:
        device = device_of(batch)
        if device is None or self._on_host or self._file:
            return None
        # The batches are joined into one allocation, and training needs room after that.
        size = 4 * sum(map(math.prod, self._shapes))
        if size > min(device.pool().available_bytes() // 3, device.info.max_allocation_bytes):
            return None
        floats = floats_on(self._on_device[0].device if self._on_device else device, batch)
        if floats is None:
            return None
        queue = stoker.Queue(device)
        queue.copy(floats, copy := queue.allocate(floats.shape, np.float32))
        queue.finish()
        return copy

    def _add_on_host(self, batch: Any) -> None:
        is_plain = isinstance(batch, np.ndarray) and not np.ma.isMaskedArray(batch)
        if self._folder and is_plain and batch.size and not self._on_host and not self._file:
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        if self._file is None:
            self._on_host.append(batch.copy())
        elif is_plain:
            self._file.write(as_floats(batch, "the values").data)
        else:
            raise stoker.InvalidArgument(_UNLIKE)


def _as_sparse(batch: Any) -> Any:
    """A dense batch's zeros are values, so it keeps all its cells."""
    sparse = sys.modules["scipy.sparse"]
    if not isinstance(batch, np.ndarray):
        return sparse.csr_matrix(batch) if is_sparse(batch) else batch
    places = tuple(np.indices(batch.shape).reshape(2, -1))
    return sparse.csr_matrix((as_floats(batch, "the values").ravel(), places), batch.shape)


def _joined(parts: list[Any]) -> Any:
    if any(map(is_sparse, parts)):
        parts = [_as_sparse(it) for it in parts]
    first = parts[0]
    if any(
        type(it) is not type(first)
        or it.shape[1:] != first.shape[1:]
        or (is_frame(it) and not it.columns.equals(first.columns))
        for it in parts
    ):
        raise stoker.InvalidArgument(_UNLIKE)
    if is_sparse(first):
        return sys.modules["scipy.sparse"].vstack(parts)
    if not is_frame(first):
        return (np.ma.concatenate if np.ma.isMaskedArray(first) else np.concatenate)(parts)
    # A column stays categorical even if the batches have different categories.
    declared = {name: "category" for name, kind in first.dtypes.items() if kind == "category"}
    return sys.modules["pandas"].concat(parts, ignore_index=True).astype(declared)
