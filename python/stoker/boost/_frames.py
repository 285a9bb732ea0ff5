"""Which of a pandas frame's columns are categories, and how its values become a model's."""

import datetime
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import stoker
from stoker.boost._arrays import NUMBERS, Floats, as_floats
from stoker.boost._trees import _Feature

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_FRACTION = re.compile(r"\s*[-+]?(\d*[.,]\d+([eE][-+]?\d+)?|\d+[eE][-+]\d+)\s*")
# So few different numbers are learnt as well when they are taken for names.
_FEW_NUMBERS = 16


def may_have_names(dtype: Any) -> bool:
    return bool(dtype.kind in "OUS")


def names_in(column: Any, is_declared: bool) -> list[Any] | None:
    """A column's categories, or None if it holds numbers.

    Its type does not say which: one `pd.NA` makes a column of floats `object`, and one stray word
    makes it text. `is_declared` says that the user called it categorical.
    """
    try:
        names: list[Any] = _as_categories(column).dtype.categories.tolist()
    except (TypeError, NotImplementedError) as error:
        raise stoker.InvalidArgument(
            f"column {column.name!r} holds neither numbers nor names: {error}"
        ) from error
    if is_declared or column.dtype == "category":
        return names
    if any(isinstance(it, _TIMES) for it in names):
        raise _holds_times(column)
    if names and all(isinstance(it, NUMBERS) for it in names):
        return None
    words = [it for it in names if not _is_quantity(it)]
    if len(names) - len(words) > max(len(words), _FEW_NUMBERS):
        fault = f"and the word {words[0]!r}" if words else "as text"
        raise stoker.InvalidArgument(
            f"column {column.name!r} holds numbers {fault}; convert it with pandas.to_numeric, "
            "or with astype('category') if they are names"
        )
    return names


def _as_categories(column: Any) -> Any:
    """Even a cast that changes nothing is slow, which counts in a frame of many columns."""
    return column if column.dtype.name == "category" else column.astype("category")


def _is_quantity(value: Any) -> bool:
    """Whole numbers in text are not, as postal codes and other keys are kept so."""
    return (
        bool(_FRACTION.fullmatch(value)) if isinstance(value, str) else isinstance(value, NUMBERS)
    )


def as_texts(names: Iterable[Any]) -> list[str]:
    """A column of whole numbers turns to floats where one is missing, and must still match."""
    return [str(int(it) if isinstance(it, float) and it.is_integer() else it) for it in names]


def without(values: Floats, missing: np.float32) -> Floats:
    return values if np.isnan(missing) else np.where(values == missing, np.float32("nan"), values)


def values_of(frame: Any, features: Sequence[_Feature], missing: np.float32) -> Floats:
    """The frame has a column for each feature, in their order."""
    if not any(feature.type == "c" for feature in features) and all(
        it.kind in "iufb" for it in frame.dtypes
    ):
        return without(as_floats(frame, "the values"), missing)
    values = np.empty(frame.shape, np.float32, order="F")
    for place, (feature, (_, column)) in enumerate(zip(features, frame.items(), strict=True)):
        if known := feature.categories:
            column = _as_categories(column)
            codes = _codes_of(column, known, feature.may_have_cut_names)
            values[:, place] = np.array([*codes, np.nan])[column.array.codes]
        elif feature.type == "c" and (column.dtype == "category" or is_text(column)):
            codes_there = column.astype("category").cat.codes
            values[:, place] = codes_there.where(codes_there >= 0)
        elif column.dtype.kind in "mM":
            raise _holds_times(column)
        else:
            values[:, place] = without(as_floats(column, f"the values of {column.name!r}"), missing)
    return np.ascontiguousarray(values)


def is_text(column: Any) -> bool:
    """Whether it has names, and no codes of its own for them."""
    if column.dtype == "category" or not may_have_names(column.dtype):
        return False
    return not all(isinstance(it, NUMBERS) for it in column.dropna().unique())


def _codes_of(column: Any, known: list[bytes], may_be_cut: bool) -> Sequence[float]:
    """For each category of the column, its code in the model or NaN."""
    names = as_texts(column.dtype.categories.tolist())
    if may_be_cut and _as_xgboost_cuts(names) == known:
        return range(len(names))
    codes = {name: code for code, name in enumerate(known)}
    found = [codes.get(name.encode(), np.nan) for name in names]
    if may_be_cut and np.isnan(found).any():
        raise stoker.InvalidArgument(
            f"XGBoost may have garbled the categories of {column.name!r}, as they are not ASCII; "
            "give the column just the categories that it had in training, in their order"
        )
    return found


def _as_xgboost_cuts(names: list[str]) -> list[bytes]:
    """XGBoost 3.1 to 3.3 join the names as UTF-8, and cut that by their counts of characters."""
    joined, ends = "".join(names).encode(), np.cumsum([len(name) for name in names], dtype=int)
    return [joined[end - len(name) : end] for name, end in zip(names, ends, strict=True)]


def _holds_times(column: Any) -> stoker.InvalidArgument:
    return stoker.InvalidArgument(f"column {column.name!r} holds times; give it as numbers")
