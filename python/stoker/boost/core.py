"""Where XGBoost keeps these."""

from stoker import Error as XGBoostError
from stoker.boost._batches import DataIter
from stoker.boost._booster import Booster
from stoker.boost._columns import Categories
from stoker.boost._data import DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix

__all__ = [
    "Booster",
    "Categories",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
]
