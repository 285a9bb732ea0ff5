"""From users' tables to floats, coded as a model's features are."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

import stoker
from stoker.boost import _frames
from stoker.boost._arrays import Floats, as_floats, as_table, is_frame, is_sparse
from stoker.boost._trees import _Feature, _Part

# For each column that might have names, those, or None if it holds numbers.
Categories = dict[int, list[Any] | None]
_MOST_NAMES = 100_000


class DMatrix:
    """Data with its labels. It holds what it is given, and is binned when training starts.

    `data` is a NumPy array, a frame, a SciPy sparse matrix or a device's array. A frame's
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
        data, own_names = as_table(data)
        if len(data.shape) != 2:
            raise stoker.InvalidArgument(
                f"the data must have rows and columns, not the shape {data.shape}"
            )
        self._data = data
        self._missing = np.float32("nan" if missing is None else missing)
        self.feature_names = (
            own_names if feature_names is None else [str(name) for name in feature_names]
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
        if what == "labels" and array.ndim == 2 and array.shape[1] > 1:
            raise stoker.InvalidArgument(
                f"the labels have the shape {array.shape}, but several targets are not supported"
            )
        if array.shape not in ((self.num_row(),), (self.num_row(), 1)):
            raise stoker.InvalidArgument(
                f"the {what} have the shape {array.shape}, for {self.num_row()} rows"
            )
        return array.ravel()

    def _categories(self) -> Categories:
        declared = {place for place, kind in enumerate(self.feature_types or ()) if kind == "c"}
        return {
            place: _frames.names_in(self._data.iloc[:, place], place in declared)
            for place, dtype in enumerate(self._data.dtypes if is_frame(self._data) else ())
            if _frames.may_have_names(dtype)
        }

    def _features(self, categories: Categories | None = None) -> list[_Feature]:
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
            if values is None:
                continue
            texts = _frames.as_texts(values)
            if len(texts) > _MOST_NAMES:
                raise stoker.InvalidArgument(
                    f"column {names[place]!r} has over {_MOST_NAMES} different names; drop it"
                )
            are_integers = bool(values) and all(
                type(it) is int and abs(it) < 2**63 for it in values
            )
            features[place] = _Feature(names[place], "c", texts, are_integers)
        return features

    def _places(self, features: Sequence[_Feature]) -> list[int] | None:
        """Where each feature is, if both sides have names."""
        if not self.feature_names or not features[0].name:
            return None
        if len(self.feature_names) != self.num_col():
            raise stoker.InvalidArgument(
                f"the data has {self.num_col()} features, and {len(self.feature_names)} names"
            )
        places = {name: place for place, name in enumerate(self.feature_names)}
        if absent := [feature.name for feature in features if feature.name not in places]:
            raise stoker.InvalidArgument(f"the data lacks the model's feature {absent[0]!r}")
        if len(places) != len(self.feature_names):
            counts = Counter(self.feature_names)
            if twice := [feature.name for feature in features if counts[feature.name] > 1]:
                raise stoker.InvalidArgument(f"the data has several columns named {twice[0]!r}")
        wanted = [places[feature.name] for feature in features]
        return None if wanted == list(range(self.num_col())) else wanted

    def _require_codes(self, features: Sequence[_Feature], coded: Sequence[int]) -> None:
        """`coded` are features that a model splits by codes for which it has no names."""
        if not coded or not is_frame(self._data):
            return
        places = self._places(features) or range(self.num_col())
        for place in coded if len(places) == len(features) else ():
            if _frames.is_text(column := self._data.iloc[:, places[place]]):
                raise stoker.InvalidArgument(
                    f"the model has no names for the categories of {column.name!r}; give it as "
                    "codes, or as a categorical column with the categories that it had in training"
                )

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
            values = _frames.values_of(
                data if places is None else data.iloc[:, places], features, self._missing
            )
        else:
            values = as_floats(data, "the values")
            values = values if places is None else values.take(places, axis=1)
        if not is_frame(data):
            values = _frames.without(values, self._missing)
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
