"""What `xgboost.dask` has, on any kind of device. The client and the scheduler need none."""

import importlib
from typing import TYPE_CHECKING, Any

from stoker.boost import _left_out
from stoker.boost._booster import Booster
from stoker.boost.dask._data import DaskDMatrix, DaskQuantileDMatrix
from stoker.boost.dask._prediction import inplace_predict, predict
from stoker.boost.dask._training import train

if TYPE_CHECKING:
    from stoker.boost.dask._estimators import DaskXGBClassifier as DaskXGBClassifier
    from stoker.boost.dask._estimators import DaskXGBRanker as DaskXGBRanker
    from stoker.boost.dask._estimators import DaskXGBRegressor as DaskXGBRegressor
    from stoker.boost.dask._estimators import DaskXGBRFClassifier as DaskXGBRFClassifier
    from stoker.boost.dask._estimators import DaskXGBRFRegressor as DaskXGBRFRegressor

__all__ = ["Booster", "DaskDMatrix", "DaskQuantileDMatrix", "inplace_predict", "predict", "train"]


def __getattr__(name: str) -> Any:
    if name == "CommunicatorContext":
        _left_out.refuse(name, "stoker.dask.run gives each worker a stoker.Communicator")
    if name.startswith("DaskXGB"):
        return getattr(importlib.import_module("stoker.boost.dask._estimators"), name)
    raise AttributeError(f"module 'stoker.boost.dask' has no attribute {name!r}")
