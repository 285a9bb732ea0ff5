from typing import Any

import dask
import dask.array
import distributed
import numpy as np
import numpy.typing as npt
from sklearn.utils.validation import validate_data

from stoker.boost._booster import Booster
from stoker.boost._training import History
from stoker.boost.dask._data import DaskDMatrix, _blocks, whole_rows
from stoker.boost.dask._prediction import BlockPredictor
from stoker.boost.dask._training import train
from stoker.boost.sklearn import XGBClassifier, XGBRegressor, _codes, _Estimator


class _OnDask(_Estimator):
    _client: distributed.Client | None = None

    @property
    def client(self) -> distributed.Client:
        """By default the current one."""
        return self._client or distributed.get_client()

    @client.setter
    def client(self, client: distributed.Client | None) -> None:
        self._client = client

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_client"}

    def _checked(self, X: Any, reset: bool = False) -> Any:
        X = whole_rows(X)
        sample = np.empty((0, X.shape[1])) if isinstance(X, dask.array.Array) else X._meta
        validate_data(self, sample, reset=reset, skip_check_array=True)
        return X

    def _checked_labels(self, y: Any) -> Any:
        return whole_rows(y)

    def _options(self) -> dict[str, Any]:
        return {"missing": self.missing, "feature_types": self.feature_types}

    def _matrix(self, data: Any, labels: Any, weights: Any) -> Any:
        return DaskDMatrix(self.client, data, labels, weight=weights, **self._options())

    def _train(
        self, parameters: dict[str, Any], matrix: Any, **options: Any
    ) -> tuple[Booster, History]:
        trained = train(self.client, parameters, matrix, **options)
        return trained["booster"], trained["history"]

    def _predict(
        self, X: Any, as_margins: bool, rounds: tuple[int, int] | None, finish: Any = None
    ) -> Any:
        booster = self.get_booster()
        booster.set_param("device", self.device or "auto")
        how = BlockPredictor(
            booster, self._options(), as_margins, self._rounds(rounds), finish=finish
        )
        return how.to_array(self._checked(X))


class DaskXGBRegressor(_OnDask, XGBRegressor):
    """XGBRegressor on Dask arrays and frames. Predictions are Dask arrays."""


class DaskXGBClassifier(_OnDask, XGBClassifier):
    """XGBClassifier on Dask arrays and frames. Predictions are Dask arrays."""

    def _distinct(self, labels: Any) -> npt.NDArray[Any]:
        own = self.client.compute(
            [dask.delayed(np.unique)(block) for block in _blocks(labels)], sync=True
        )
        return np.unique(np.concatenate(own))

    def _coded(self, labels: Any) -> Any:
        empty = np.empty(0, np.float32)
        if isinstance(labels, dask.array.Array):
            return (labels[:, 0] if labels.ndim == 2 else labels).map_blocks(
                _codes, classes=self.classes_, meta=empty
            )
        return labels.map_partitions(_codes, classes=self.classes_, meta=empty)
