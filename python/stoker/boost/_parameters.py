from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from stoker._core import _Parameters

Given = Mapping[str, Any] | Iterable[tuple[str, Any]] | None


def as_text(given: Given) -> list[tuple[str, str]]:
    """None leaves a parameter at its default."""
    pairs = given.items() if isinstance(given, Mapping) else given or ()
    return [(name, _text(value)) for name, value in pairs if value is not None]


def parse(given: Given) -> _Parameters:
    return _Parameters(as_text(given))


def _text(value: Any) -> str:
    if isinstance(value, np.random.RandomState):
        value = value.randint(2**31 - 1)
    elif isinstance(value, np.random.Generator):
        value = value.integers(2**31 - 1)
    if isinstance(value, Mapping):
        return ",".join(f"{name}:{item}" for name, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(str, value))
    return str(value)
