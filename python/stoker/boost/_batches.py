"""Data that comes in batches."""

import abc
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import stoker
from stoker.boost._arrays import as_table, collected, is_frame, is_sparse, on_host


class DataIter(abc.ABC):
    """Gives a DMatrix its rows in batches. They are read once, and joined in the host's memory."""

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

    def keep(**arguments: Any) -> None:
        # An iterator may use the same memory for its next batch.
        given.append({name: _copy(name, it) for name, it in arguments.items() if it is not None})

    batches.reset()
    while batches.next(keep):
        pass
    batches.reset()
    if not given or "data" not in given[0]:
        raise stoker.InvalidArgument("the iterator gave no data")
    if any(batch.keys() != given[0].keys() for batch in given):
        raise stoker.InvalidArgument("the iterator's batches must all have the same arguments")
    return {
        name: first if name.startswith("feature_") else _joined([it[name] for it in given])
        for name, first in given[0].items()
    }


def _copy(name: str, values: Any) -> Any:
    if name.startswith("feature_"):
        return values
    values = on_host(as_table(values)[0] if name == "data" else collected(values))
    return values.copy() if name == "data" else np.array(values)


def _joined(parts: list[Any]) -> Any:
    first = parts[0]
    if any(
        type(it) is not type(first)
        or it.shape[1:] != first.shape[1:]
        or (is_frame(it) and not it.columns.equals(first.columns))
        for it in parts
    ):
        raise stoker.InvalidArgument("the iterator's batches differ in their type or columns")
    if is_sparse(first):
        return sys.modules["scipy.sparse"].vstack(parts)
    if not is_frame(first):
        return (np.ma.concatenate if np.ma.isMaskedArray(first) else np.concatenate)(parts)
    # A column stays categorical even if the batches have different categories.
    declared = {name: "category" for name, kind in first.dtypes.items() if kind == "category"}
    return sys.modules["pandas"].concat(parts, ignore_index=True).astype(declared)
