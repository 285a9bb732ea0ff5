import json
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

import stoker
from stoker.boost._trees import _Parameters
from stoker.boost.config import get_config

Given = Mapping[str, Any] | Iterable[tuple[str, Any]] | None


def as_text(given: Given) -> list[tuple[str, str]]:
    """None leaves a parameter at its default."""
    pairs = given.items() if isinstance(given, Mapping) else given or ()
    return [(name, _text(name, value)) for name, value in pairs if value is not None]


def parse(given: Given) -> _Parameters:
    """The global count of threads comes first, so that a booster's own replaces it."""
    return _Parameters([("nthread", str(get_config()["nthread"])), *as_text(given)])


def with_feature_weights(pairs: list[tuple[str, str]], weights: Any) -> _Parameters:
    """Those of the data, if it has any, take the place of the parameter."""
    has_some = weights is not None and len(weights) > 0
    return parse(pairs + as_text({"feature_weights": np.asarray(weights) if has_some else None}))


def select_device(name: str) -> stoker.Device:
    """As in XGBoost, asking for a GPU where there is none gives a warning and the CPU."""
    try:
        return stoker.Device.select(name or None)
    except stoker.Error:
        if name.partition(":")[0] not in ("cuda", "gpu"):
            raise
        best = stoker.Device.select("auto")
        if best.info.kind == "gpu":
            raise
    if get_config()["verbosity"]:
        warnings.warn(f"there is no GPU for device={name!r}, so the CPU is used", stacklevel=3)
    return best


def drawn(value: Any) -> Any:
    """A generator of NumPy's gives a seed, and any other value stays as it is."""
    if isinstance(value, np.random.RandomState):
        return int(value.randint(2**31 - 1))
    return int(value.integers(2**31 - 1)) if isinstance(value, np.random.Generator) else value


def _text(name: str, value: Any) -> str:
    if any(map(callable, value if isinstance(value, list | tuple) else [value])):
        raise stoker.InvalidArgument(f"a function as the parameter '{name}' is not supported")
    value = drawn(value)
    if name == "interaction_constraints" and not isinstance(value, str):
        return json.dumps(value, default=lambda it: it.tolist())
    if isinstance(value, Mapping):
        return ",".join(f"{key}:{item}" for key, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(str, value))
    return str(value)
