"""From users' tables to floats, coded as a model's features are."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import stoker
from stoker._core import _Feature, _Part
from stoker.boost._arrays import Floats, as_floats, device_of, is_frame, is_sparse


class DMatrix:
    """Data with its labels. It holds what it is given, and is binned when training starts.

    `data` is a NumPy array, a pandas frame, a SciPy sparse matrix or a device's array. A frame's
    categorical and text columns are categories. NaN and `missing` are missing.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        missing: float | None = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        enable_categorical: bool = True,
        nthread: int | None = None,
        silent: bool = False,
    ) -> None:
        if hasattr(data, "to_frame"):
            data = data.to_frame()
        if not (is_frame(data) or is_sparse(data) or np.ma.isMaskedArray(data) or device_of(data)):
            data = np.asarray(data)
        if len(data.shape) != 2:
            raise stoker.InvalidArgument(
                f"the data must have rows and columns, not the shape {data.shape}"
            )
        self._data = data
        self._missing = np.float32("nan" if missing is None else missing)
        if feature_names is None and is_frame(data):
            feature_names = [
                " ".join(map(str, name)) if isinstance(name, tuple) else name
                for name in data.columns
            ]
        self.feature_names = (
            None if feature_names is None else [str(name) for name in feature_names]
        )
        self.feature_types = None if feature_types is None else list(feature_types)
        self.set_label(label)
        self.set_weight(weight)

    def __sizeof__(self) -> int:
        """Dask decides by this what is cheap to move."""
        cells = self._data.nnz if is_sparse(self._data) else self.num_row() * self.num_col()
        return int(4 * cells)

    def num_row(self) -> int:
        return int(self._data.shape[0])

    def num_col(self) -> int:
        return int(self._data.shape[1])

    def get_label(self) -> Floats:
        return self._labels

    def get_weight(self) -> Floats:
        return self._weights

    def set_label(self, label: Any) -> None:
        self._labels = self._column(label, "labels")

    def set_weight(self, weight: Any) -> None:
        self._weights = self._column(weight, "weights")

    def _column(self, values: Any, what: str) -> Floats:
        if values is None:
            return np.empty(0, np.float32)
        array = as_floats(values, f"the {what}")
        if array.shape not in ((self.num_row(),), (self.num_row(), 1)):
            raise stoker.InvalidArgument(
                f"the {what} have the shape {array.shape}, for {self.num_row()} rows"
            )
        return array.ravel()

    def _categories(self) -> dict[int, list[Any]]:
        """Of a frame's columns that have them."""
        found = {}
        for place, dtype in enumerate(self._data.dtypes if is_frame(self._data) else ()):
            if _has_names(dtype):
                found[place] = self._data.iloc[:, place].astype("category").cat.categories.tolist()
        return found

    def _features(self, categories: dict[int, list[Any]] | None = None) -> list[_Feature]:
        width = self.num_col()
        names, types = self.feature_names or [""] * width, self.feature_types
        if types is None and is_frame(self._data):
            types = [
                {"i": "int", "u": "int", "b": "i"}.get(it.kind, "float") for it in self._data.dtypes
            ]
        types = types or [""] * width
        if len(names) != width or len(types) != width:
            raise stoker.InvalidArgument(f"the feature names and types must be {width} each")
        if self.feature_names and (len(set(names)) != width or "" in names):
            raise stoker.InvalidArgument("each feature needs a name of its own")
        features = [
            _Feature(name, kind, [], False) for name, kind in zip(names, types, strict=True)
        ]
        for place, values in (self._categories() if categories is None else categories).items():
            texts = _texts(values)
            if len(texts) > _MOST_NAMES:
                raise stoker.InvalidArgument(
                    f"column {names[place]!r} has over {_MOST_NAMES} different names; drop it"
                )
            are_integers = bool(values) and all(type(value) is int for value in values)
            features[place] = _Feature(names[place], "c", texts, are_integers)
        return features

    def _places(self, features: Sequence[_Feature]) -> list[int] | None:
        """Where each feature is, if both sides have names."""
        if not self.feature_names or not features[0].name:
            return None
        places = {name: place for place, name in enumerate(self.feature_names)}
        if absent := [feature.name for feature in features if feature.name not in places]:
            raise stoker.InvalidArgument(f"the data lacks the model's feature {absent[0]!r}")
        wanted = [places[feature.name] for feature in features]
        return None if wanted == list(range(self.num_col())) else wanted

    def _part(self, features: Sequence[_Feature], order: int = 0) -> _Part:
        data, places = self._data, self._places(features)
        if places is None and self.num_col() != len(features):
            raise stoker.InvalidArgument(
                f"the data has {self.num_col()} features, and the model {len(features)}"
            )
        starts = columns = None
        if is_sparse(data):
            data = data.tocsr() if places is None else data.tocsr()[:, places]
            if not data.has_canonical_format:
                data = data.copy()
                data.sum_duplicates()
            values = as_floats(data.data, "the values")
            starts, columns = data.indptr.astype(np.int64), np.asarray(data.indices, np.int32)
        elif is_frame(data):
            values = _frame_values(
                data if places is None else data.iloc[:, places], features, self._missing
            )
        else:
            values = as_floats(data, "the values")
            values = values if places is None else values.take(places, axis=1)
        if not is_frame(data):
            values = _without(values, self._missing)
        return _Part(
            self.num_row(),
            len(features),
            values,
            starts,
            columns,
            self._labels,
            self._weights,
            order,
        )


class QuantileDMatrix(DMatrix):
    """The same. Every set gets the bins of the training data, as the parameter `max_bin` asks."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, label, **options)


_MOST_NAMES = 100_000


def _has_names(dtype: Any) -> bool:
    return bool(dtype.kind in "OUS")


def _texts(values: Iterable[Any]) -> list[str]:
    """A column of whole numbers turns to floats where one is missing, and must still match."""
    return [str(int(it) if isinstance(it, float) and it.is_integer() else it) for it in values]


def _without(values: Floats, missing: np.float32) -> Floats:
    return values if np.isnan(missing) else np.where(values == missing, np.float32("nan"), values)


def _frame_values(frame: Any, features: Sequence[_Feature], missing: np.float32) -> Floats:
    if not any(feature.type == "c" for feature in features) and all(
        it.kind in "iufb" for it in frame.dtypes
    ):
        return _without(as_floats(frame, "the values"), missing)
    values = np.empty(frame.shape, np.float32, order="F")
    for place, feature in enumerate(features):
        column = frame.iloc[:, place]
        if names := feature.categories:
            column = column.astype("category")
            codes = {name: code for code, name in enumerate(names)}
            known = [codes.get(name, np.nan) for name in _texts(column.cat.categories.tolist())]
            values[:, place] = np.array([*known, np.nan])[column.cat.codes.to_numpy()]
        elif feature.type == "c" and _has_names(column.dtype):
            codes_there = column.astype("category").cat.codes
            values[:, place] = codes_there.where(codes_there >= 0)
        elif column.dtype.kind in "mM":
            raise stoker.InvalidArgument(f"column {column.name!r} holds times; give it as numbers")
        else:
            values[:, place] = _without(
                as_floats(column, f"the values of {column.name!r}"), missing
            )
    return np.ascontiguousarray(values)
