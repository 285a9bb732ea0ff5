from typing import Any

import dask
import dask.array
import distributed
import numpy as np
import numpy.typing as npt

from stoker.boost._arrays import as_table
from stoker.boost._booster import Booster
from stoker.boost._classes import codes_of
from stoker.boost._training import History
from stoker.boost.dask._data import DaskDMatrix, _blocks, client_or_current, whole_rows
from stoker.boost.dask._prediction import BlockPredictor, with_lengths
from stoker.boost.dask._training import train
from stoker.boost.sklearn import (
    XGBClassifier,
    XGBModel,
    XGBRanker,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)


class _OnDask(XGBModel):
    _client: distributed.Client | None = None

    @property
    def client(self) -> distributed.Client:
        """By default the current one."""
        return client_or_current(self._client)

    @client.setter
    def client(self, client: distributed.Client | None) -> None:
        self._client = client

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> Any:
        """Each row's leaf in each tree. A frame's rows are counted now, so the shape is known."""
        leaves = super().apply(X, iteration_range)
        if isinstance(X, dask.array.Array):
            return leaves
        return with_lengths(leaves, self.client.compute(X.map_partitions(len), sync=True).tolist())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_client"}

    def _checked(self, X: Any) -> tuple[Any, list[str] | None]:
        X = whole_rows(X)
        return X, None if isinstance(X, dask.array.Array) else as_table(X._meta)[1]

    def _width(self, data: Any) -> int:
        return int(data.shape[1]) if isinstance(data, dask.array.Array) else len(data.columns)

    def _checked_labels(self, y: Any) -> Any:
        return whole_rows(y)

    def _matrix(self, data: Any, labels: Any, names: list[str] | None, **info: Any) -> Any:
        return DaskDMatrix(self.client, data, labels, **info, **self._options(names))

    def _train(
        self, parameters: dict[str, Any], matrix: Any, **options: Any
    ) -> tuple[Booster, History]:
        # A query that spans partitions is refused, whether or not a split is allowed.
        parameters.pop("allow_group_split", None)
        options["coll_cfg"] = parameters.pop("coll_cfg", None)
        trained = train(self.client, parameters, matrix, **options)
        return trained["booster"], trained["history"]

    def _run(
        self, data: Any, names: list[str] | None, base_margin: Any, how: dict[str, Any], finish: Any
    ) -> Any:
        predictor = BlockPredictor(self._booster, self._options(names), how, finish)
        return predictor.to_array(data, base_margin)


class DaskXGBRanker(XGBRanker, _OnDask):
    """XGBRanker on Dask arrays and frames. Each query must lie in one partition."""


class DaskXGBRegressor(_OnDask, XGBRegressor):
    """XGBRegressor on Dask arrays and frames. Predictions are Dask arrays."""


class DaskXGBClassifier(_OnDask, XGBClassifier):
    """XGBClassifier on Dask arrays and frames. Predictions are Dask arrays."""

    def _distinct(self, labels: Any) -> npt.NDArray[Any]:
        own = self.client.compute(
            [dask.delayed(np.unique)(block) for block in _blocks(labels)], sync=True
        )
        return np.unique(np.concatenate(own))

    def _coded(self, labels: Any, classes: Any) -> Any:
        if labels.ndim == 2 and labels.shape[1] > 1:
            return labels
        empty = np.empty(0, np.float32)
        if isinstance(labels, dask.array.Array):
            return (labels[:, 0] if labels.ndim == 2 else labels).map_blocks(
                codes_of, classes=classes, meta=empty
            )
        return labels.map_partitions(codes_of, classes=classes, meta=empty)


class DaskXGBRFRegressor(DaskXGBRegressor, XGBRFRegressor):
    """XGBRFRegressor on Dask arrays and frames."""


class DaskXGBRFClassifier(DaskXGBClassifier, XGBRFClassifier):
    """XGBRFClassifier on Dask arrays and frames."""
