"""Dask collections as matrices that stay on their workers."""

import contextlib
from collections.abc import Sequence
from typing import Any

import dask
import dask.array
import distributed
import numpy as np

import stoker
from stoker.boost._columns import Names
from stoker.boost._data import DMatrix
from stoker.boost._left_out import refuse

_OF_ROWS = "base_margin", "qid", "label_lower_bound", "label_upper_bound"


class DaskDMatrix:
    """Dask arrays or frames, computed and kept on the cluster. The options are DMatrix's.

    Each query must lie in one partition. Its rows must all have its weight, if there are weights.
    """

    def __init__(
        self,
        client: distributed.Client | None,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        **options: Any,
    ) -> None:
        self._client = client_or_current(client)
        given = {"label": label, "weight": weight} | {it: options.pop(it, None) for it in _OF_ROWS}
        if options.pop("group", None) is not None:
            raise stoker.InvalidArgument("'group' is not supported under Dask; give each row's qid")
        self._data, self._options = whole_rows(data), options
        self._base_margin = given["base_margin"]
        blocks = _blocks(self._data)
        columns = {
            name: _blocks(_cut_like(it, self._data)) for name, it in given.items() if it is not None
        }
        if any(len(column) != len(blocks) for column in columns.values()):
            raise stoker.InvalidArgument(
                "the labels, weights and other columns must be partitioned as the data is"
            )
        parts = [
            dask.delayed(_matrix)(block, {name: it[at] for name, it in columns.items()}, options)
            for at, block in enumerate(blocks)
        ]
        self._parts: list[distributed.Future[DMatrix]] = self._client.compute(parts)
        self._wait()
        if "qid" in columns:
            ids = [dask.delayed(np.unique)(block) for block in columns["qid"]]
            _refuse_split_queries(self._client.compute(ids, sync=True))

    def num_col(self) -> int:
        """The number of features."""
        return (
            len(self._data.columns) if hasattr(self._data, "columns") else int(self._data.shape[1])
        )

    def _lengths(self) -> list[int]:
        """Each part's count of rows."""
        return list(self._client.gather(self._client.map(DMatrix.num_row, self._parts)))

    def _wait(self) -> None:
        distributed.wait(self._parts)
        for part in self._parts:
            if part.status != "finished":
                part.result()

    def _keys_by_worker(self) -> dict[str, list[tuple[int, Any]]]:
        """Dask computes the parts of a lost worker again."""
        while True:
            self._wait()
            holders = self._client.who_has(self._parts)
            if all(holders.get(part.key) for part in self._parts):
                break
        keys: dict[str, list[tuple[int, Any]]] = {}
        for order, part in enumerate(self._parts):
            worker = min(holders[part.key], key=lambda address: len(keys.get(address, ())))
            keys.setdefault(worker, []).append((order, part.key))
        return keys

    def _description(self) -> tuple[DMatrix, Names]:
        """A matrix without rows, and the categories of all the parts."""
        described = self._client.gather(self._client.map(_describe, self._parts))
        categories: Names = {}
        empty = described[0][0]
        for place in {place for _, own in described for place in own}:
            lists = [names for _, own in described if (names := own.get(place)) is not None]
            if len(lists) == len(described):
                agree = all(it == lists[0] for it in lists)
                categories[place] = lists[0] if agree else sorted({x for it in lists for x in it})
            elif any(lists):
                raise stoker.InvalidArgument(
                    f"column {empty._data.columns[place]!r} holds numbers in some partitions and "
                    "names in others; give it one type"
                )
        return empty, categories


class DaskQuantileDMatrix(DaskDMatrix):
    """A DaskDMatrix under XGBoost's other name. Every set gets the bins of the training data."""

    def __init__(
        self,
        client: distributed.Client | None,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DaskDMatrix | None = None,
        **options: Any,
    ) -> None:
        super().__init__(client, data, label, **options)


def client_or_current(client: distributed.Client | None) -> distributed.Client:
    """For a caller that will wait for the cluster."""
    client = distributed.get_client() if client is None else client
    if not isinstance(client, distributed.Client):
        raise TypeError(f"the first argument is a Client or None, not {type(client).__name__}")
    if client.asynchronous:
        refuse("an asynchronous Client", "use a plain one, in asyncio.to_thread if need be")
    # A task that waits for other tasks must give up its worker's thread, or they may never run.
    # This fails harmlessly outside a task, and in one that has given its thread up already.
    with contextlib.suppress(ValueError, KeyError):
        distributed.secede()
    return client


def whole_rows(data: Any) -> Any:
    if not dask.is_dask_collection(data):
        raise TypeError(f"this takes a Dask array or data frame, not {type(data).__name__}")
    is_cut = isinstance(data, dask.array.Array) and data.ndim == 2 and data.numblocks[1] > 1
    return data.rechunk({1: -1}) if is_cut else data


def _cut_like(column: Any, data: Any) -> Any:
    column = whole_rows(column)
    both_known = all(
        isinstance(it, dask.array.Array) and not np.isnan(it.shape[0]) for it in (column, data)
    )
    if both_known and column.shape[0] != data.shape[0]:
        raise stoker.InvalidArgument(
            f"there are {column.shape[0]} labels or weights for {data.shape[0]} rows"
        )
    return column.rechunk({0: data.chunks[0]}) if both_known else column


def _blocks(collection: Any) -> Sequence[Any]:
    blocks = collection.to_delayed()
    return blocks.ravel().tolist() if isinstance(blocks, np.ndarray) else list(blocks)


def _refuse_split_queries(ids_by_partition: Sequence[Any]) -> None:
    ids, counts = np.unique(np.concatenate(ids_by_partition), return_counts=True)
    if (counts > 1).any():
        raise stoker.InvalidArgument(
            f"the query {ids[counts > 1][0]} has rows in several partitions; "
            "shuffle the data on its qid, and sort each partition"
        )


def _matrix(data: Any, columns: dict[str, Any], options: dict[str, Any]) -> DMatrix:
    matrix = DMatrix(data, **columns, **options)
    if "qid" in columns and "weight" in columns:
        of_rows = matrix.get_weight()
        matrix.set_weight(of_rows[matrix.get_uint_info("group_ptr")[:-1]])
        if not np.array_equal(matrix._info.weights_of_rows(), of_rows):
            raise stoker.InvalidArgument("the rows of one query must have the same weight")
    return matrix


def _describe(matrix: DMatrix) -> tuple[DMatrix, Names]:
    data = matrix._data
    empty = data.iloc[:0].copy() if hasattr(data, "iloc") else np.empty((0, matrix.num_col()))
    return DMatrix(
        empty,
        feature_names=matrix.feature_names,
        feature_types=matrix._types,
        feature_weights=matrix._feature_weights,
    ), matrix._categories()
