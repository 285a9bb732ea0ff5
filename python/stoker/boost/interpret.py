"""SHAP values of a booster or an estimator."""

from typing import Any

import stoker
from stoker.boost._arrays import Floats
from stoker.boost._booster import Booster
from stoker.boost._data import DMatrix
from stoker.boost._left_out import refuse

__all__ = ["shap_values"]


def shap_values(
    model: Any,
    X: Any,
    *,
    X_background: Any = None,
    output_margin: bool = False,
    iteration_range: tuple[int, int] | None = None,
    missing: float | None = None,
    validate_features: bool = True,
) -> tuple[Floats, Floats]:
    """The features' contributions and the bias. They always add up to the margins."""
    if X_background is not None:
        refuse("X_background", "give the background data to shap.TreeExplainer")
    if isinstance(X, DMatrix) and missing is not None:
        raise stoker.InvalidArgument("a DMatrix has its own `missing`, so give none beside it")
    is_booster = isinstance(model, Booster)
    if not is_booster and not callable(getattr(model, "get_booster", None)):
        raise TypeError(f"this takes a Booster or what has get_booster, not {type(model).__name__}")
    booster = model if is_booster else model.get_booster()
    if not isinstance(X, DMatrix):
        missing = getattr(model, "missing", None) if missing is None else missing
        X = DMatrix(X, missing=missing)
    first, end = iteration_range or (0, 0)
    if not end and not is_booster and (best := booster.attr("best_iteration")) is not None:
        end = int(best) + 1
    found = booster.predict(
        X, pred_contribs=True, iteration_range=(first, end), validate_features=validate_features
    )
    return found[..., :-1], found[..., -1]
