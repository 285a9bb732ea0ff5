"""Callbacks that derive from XGBoost's own `TrainingCallback`."""

import copy
import sys
from collections.abc import Iterator
from typing import Any

from stoker.boost._booster import Booster


def before_training(callback: Any, booster: Booster) -> Any:
    """Calls that method of the callback, and gives the model that it returns.

    XGBoost's callbacks can tell `train` from `cv` only by `isinstance(model, xgboost.Booster)`, and
    Optuna's does so here. XGBoost is never imported for this: such a callback has loaded it.
    """
    base = getattr(sys.modules.get("xgboost.callback"), "TrainingCallback", ())
    if not isinstance(callback, base):
        return callback.before_training(booster)
    their_class = sys.modules["xgboost"].Booster

    class Proxy:
        def __getattribute__(self, name: str) -> Any:
            if name == "__reduce_ex__":
                # Pickle refuses an object that claims another class, so it gets the booster.
                return lambda _protocol: (copy.copy, (booster,))
            return their_class if name == "__class__" else getattr(booster, name)

        def __setattr__(self, name: str, value: Any) -> None:
            setattr(booster, name, value)

        def __getitem__(self, rounds: int | slice) -> Booster:
            return booster[rounds]

        def __iter__(self) -> Iterator[Booster]:
            return iter(booster)

    proxy = Proxy()
    model = callback.before_training(proxy)
    return booster if model is proxy else model
