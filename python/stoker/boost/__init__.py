"""Gradient-boosted trees on any device, with XGBoost's names and its models."""

import importlib
from typing import TYPE_CHECKING, Any

from stoker.boost._booster import Booster
from stoker.boost._data import DMatrix, QuantileDMatrix
from stoker.boost._training import train

if TYPE_CHECKING:
    from stoker.boost import dask as dask
    from stoker.boost.sklearn import XGBClassifier as XGBClassifier
    from stoker.boost.sklearn import XGBRegressor as XGBRegressor

__all__ = ["Booster", "DMatrix", "QuantileDMatrix", "train"]


def __getattr__(name: str) -> Any:
    """Dask and scikit-learn are needed only by those who use them."""
    if name == "dask":
        return importlib.import_module("stoker.boost.dask")
    if name in ("XGBClassifier", "XGBRegressor"):
        return getattr(importlib.import_module("stoker.boost.sklearn"), name)
    raise AttributeError(f"module 'stoker.boost' has no attribute {name!r}")
