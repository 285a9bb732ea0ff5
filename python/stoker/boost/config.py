"""XGBoost's global configuration, and what it tells of its build."""

import contextlib
import contextvars
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

import stoker

__all__ = ["build_info", "config_context", "get_config", "set_config"]

# Stoker always has its own pool, so the two switches for others change nothing.
_DEFAULTS = {"verbosity": 1, "nthread": 0, "use_rmm": False, "use_cuda_async_pool": False}
_RANGES = {"verbosity": range(4), "nthread": range(-1, 2**31)}
_changed: contextvars.ContextVar[dict[str, Any]] = contextvars.ContextVar("stoker.boost settings")


def get_config() -> dict[str, Any]:
    """This thread's settings."""
    return _DEFAULTS | _changed.get({})


def set_config(**new_config: Any) -> None:
    """For this thread. `nthread` is for boosters without their own, and `verbosity=0` is silent."""
    given = {name: _checked(name, value) for name, value in new_config.items() if value is not None}
    _changed.set(_changed.get({}) | given)


@contextlib.contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    """At its end every setting is as it was before, also one that `set_config` changed inside."""
    before = _changed.get({})
    set_config(**new_config)
    try:
        yield
    finally:
        _changed.set(before)


def build_info() -> dict[str, Any]:
    """`USE_CUDA` says whether this process can reach a CUDA device, so it loads the drivers."""
    routes = [route for device in stoker.survey().devices for route in device]
    return {
        "STOKER_VERSION": stoker.__version__,
        "USE_CUDA": any(route.id.startswith("cuda") for route in routes),
        "USE_FEDERATED": False,
        "USE_OPENMP": False,
        "USE_RMM": False,
    }


def _checked(name: str, value: Any) -> int:
    if name not in _DEFAULTS:
        raise stoker.InvalidArgument(
            f"there is no global setting {name!r}; there are {', '.join(_DEFAULTS)}"
        )
    allowed = _RANGES.get(name, range(2))
    if not isinstance(value, numbers.Integral | np.bool_) or int(value) not in allowed:
        wanted = f"from {allowed[0]} to {allowed[-1]}" if name in _RANGES else "True or False"
        raise stoker.InvalidArgument(f"{name} must be {wanted}, not {value!r}")
    return int(value) if name in _RANGES else bool(value)
