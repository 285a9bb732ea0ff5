"""Where XGBoost keeps these."""

from stoker import Error as XGBoostError
from stoker.boost._batches import DataIter
from stoker.boost._booster import Booster
from stoker.boost._data import DMatrix, QuantileDMatrix

__all__ = ["Booster", "DMatrix", "DataIter", "QuantileDMatrix", "XGBoostError"]
