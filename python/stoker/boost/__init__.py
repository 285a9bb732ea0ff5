"""Gradient-boosted trees on any device, with XGBoost's names and its models."""

import importlib
from typing import TYPE_CHECKING, Any

from stoker.boost import _left_out, _shap_hook, callback, config, core, interpret, training
from stoker.boost._batches import DataIter
from stoker.boost._booster import Booster
from stoker.boost._cross_validation import cv
from stoker.boost._data import DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from stoker.boost._training import train
from stoker.boost.config import build_info, config_context, get_config, set_config
from stoker.boost.plotting import plot_importance, plot_tree, to_graphviz

if TYPE_CHECKING:
    from stoker.boost import dask as dask
    from stoker.boost.sklearn import XGBClassifier as XGBClassifier
    from stoker.boost.sklearn import XGBModel as XGBModel
    from stoker.boost.sklearn import XGBRanker as XGBRanker
    from stoker.boost.sklearn import XGBRegressor as XGBRegressor
    from stoker.boost.sklearn import XGBRFClassifier as XGBRFClassifier
    from stoker.boost.sklearn import XGBRFRegressor as XGBRFRegressor

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "build_info",
    "callback",
    "config",
    "config_context",
    "core",
    "cv",
    "get_config",
    "interpret",
    "plot_importance",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
    "training",
]
# The release of XGBoost whose interface this is. Scripts compare it to find what they may call.
__version__ = "3.5.0"

_shap_hook.install()


def __getattr__(name: str) -> Any:
    """Dask and scikit-learn are needed only by those who use them."""
    if name in ("collective", "dask", "sklearn", "spark", "tracker"):
        return importlib.import_module(f"stoker.boost.{name}")
    if name == "RabitTracker":
        _left_out.refuse(name)
    if name.startswith("XGB"):
        return getattr(importlib.import_module("stoker.boost.sklearn"), name)
    raise AttributeError(f"module 'stoker.boost' has no attribute {name!r}")
