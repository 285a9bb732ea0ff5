"""Errors for the parts of XGBoost's interface that Stoker leaves out."""

from collections.abc import Callable
from typing import NoReturn

import stoker

SEVERAL_WORKERS = "train on several workers with stoker.boost.dask, or stoker-boost under mpirun"


def refuse(name: str, remedy: str = SEVERAL_WORKERS) -> NoReturn:
    raise stoker.InvalidArgument(f"{name} is not supported; {remedy}")


def refusing(module: str, names: str) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`. Other names stay plain misses, as tools probe every module."""

    def look_up(name: str) -> NoReturn:
        if name in names.split():
            refuse(f"{module}.{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return look_up
