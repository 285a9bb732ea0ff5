"""From users' tables to floats, coded as a model's features are."""

import copy
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

import stoker
from stoker.boost import _frames
from stoker.boost._arrays import Floats, as_floats, as_table, is_frame, is_sparse, on_host
from stoker.boost._batches import DataIter, gather
from stoker.boost._device_arrays import floats_on
from stoker.boost._files import read_uri
from stoker.boost._info import RowInfo, Starts, require_field
from stoker.boost._trees import _Feature, _Part

# For each column that might have names, those, or None if it holds numbers.
Categories = dict[int, list[Any] | None]
_MOST_NAMES = 100_000


class DMatrix:
    """Data with its labels. It holds what it is given, and is binned when training starts.

    `data` is a NumPy array, a frame, a SciPy sparse matrix, a device's array, a DataIter or a
    file's URI. A frame's categorical and text columns are categories. NaN and `missing` are
    missing.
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
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
    ) -> None:
        self._is_from_file = isinstance(data, str | os.PathLike)
        given = (
            read_uri(data)
            if self._is_from_file
            else gather(data)
            if isinstance(data, DataIter)
            else {}
        )
        data, own_names = as_table(given.pop("data", data))
        if len(data.shape) != 2:
            raise stoker.InvalidArgument(
                f"the data must have rows and columns, not the shape {data.shape}"
            )
        self._data = data
        self._missing = np.float32("nan" if missing is None else missing)
        self._info = RowInfo(self.num_row())
        # A booster that has binned this matrix sees by this count that it has changed.
        self._changes = 0
        self.feature_names: list[str] | None = own_names
        self.feature_types: list[str] | None = None
        self._feature_weights: Floats = np.empty(0, np.float32)
        self.set_info(**given)
        self.set_info(
            label=label,
            weight=weight,
            base_margin=base_margin,
            group=group,
            qid=qid,
            label_lower_bound=label_lower_bound,
            label_upper_bound=label_upper_bound,
            feature_names=feature_names,
            feature_types=feature_types,
            feature_weights=feature_weights,
        )

    def __sizeof__(self) -> int:
        """Dask decides by this what is cheap to move."""
        cells = self._data.nnz if is_sparse(self._data) else self.num_row() * self.num_col()
        return int(4 * cells)

    def num_row(self) -> int:
        return int(self._data.shape[0])

    def num_col(self) -> int:
        return int(self._data.shape[1])

    def num_nonmissing(self) -> int:
        return int(self.get_data().nnz)

    def get_data(self) -> Any:
        """As a SciPy matrix of sparse rows, in which categories are their codes."""
        import scipy.sparse

        values, starts, columns = self._cells(self._features())
        if starts is None:
            starts = np.arange(self.num_row() + 1) * self.num_col()
            columns = np.tile(np.arange(self.num_col()), self.num_row())
        is_there = ~np.isnan(values.ravel())
        kept_starts = np.r_[0, np.cumsum(is_there)][starts]
        cells = values.ravel()[is_there], np.asarray(columns)[is_there], kept_starts
        return scipy.sparse.csr_matrix(cells, shape=(self.num_row(), self.num_col()))

    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        feature_weights: Any = None,
    ) -> None:
        """What is None stays as it is. With queries, `weight` has one number for each."""
        if feature_weights is not None:
            self.set_float_info("feature_weights", feature_weights)
        if group is not None and qid is not None:
            raise stoker.InvalidArgument("give either group or qid")
        self._changes += 1
        if group is not None:
            self._info.set_group(group)
        if qid is not None:
            self._info.set_qid(qid)
        for field, values in {
            "label": label,
            "weight": weight,
            "base_margin": base_margin,
            "label_lower_bound": label_lower_bound,
            "label_upper_bound": label_upper_bound,
        }.items():
            if values is not None:
                self._info.set_field(field, values)
        if feature_names is not None:
            self.feature_names = [str(name) for name in feature_names]
        if feature_types is not None:
            self.feature_types = list(feature_types)

    def get_float_info(self, field: str) -> Floats:
        is_of_rows = field != "feature_weights"
        return self._info.fields[require_field(field)] if is_of_rows else self._feature_weights

    def set_float_info(self, field: str, data: Any) -> None:
        if field == "feature_weights":
            self._feature_weights = as_floats([] if data is None else data, field).ravel()
        else:
            self._info.set_field(field, data)
        self._changes += 1

    def get_uint_info(self, field: str) -> Starts:
        if field != "group_ptr":
            raise stoker.InvalidArgument(
                f"the field {field!r} is not supported; there is group_ptr"
            )
        return self._info.query_starts

    def get_label(self) -> Floats:
        return self.get_float_info("label")

    def get_weight(self) -> Floats:
        return self.get_float_info("weight")

    def get_base_margin(self) -> Floats:
        return self.get_float_info("base_margin")

    def get_group(self) -> Starts:
        return np.diff(self._info.query_starts)

    def set_label(self, label: Any) -> None:
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        self.set_float_info("base_margin", margin)

    def set_group(self, group: Any) -> None:
        self.set_info(group=group)

    def slice(self, rindex: Any, allow_groups: bool = False) -> "DMatrix":
        """Those rows, by their numbers. The result has no queries."""
        if len(self._info.query_starts) and not allow_groups:
            raise stoker.InvalidArgument("a slice would lose the queries; pass allow_groups=True")
        rows = np.asarray(rindex)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise stoker.InvalidArgument("rindex must be a list of rows' numbers")
        if (is_outside := (rows < 0) | (rows >= self.num_row())).any():
            raise stoker.InvalidArgument(f"there is no row {rows[is_outside][0]}")
        rows, data, part = rows.astype(np.intp), self._data, copy.copy(self)
        data = data.iloc if is_frame(data) else data.tocsr() if is_sparse(data) else on_host(data)
        part._data, part._info = data[rows], self._info.take(rows)
        return part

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

    def _part(
        self,
        features: Sequence[_Feature],
        device: stoker.Device,
        order: int = 0,
        of_times: bool = False,
    ) -> _Part:
        """For work on `device`. `of_times` says that the labels are the two bounds of a time."""
        info = self._info
        return _Part(
            self.num_row(),
            len(features),
            *self._cells(features, device),
            info.labels_for_training(of_times),
            info.weights_of_rows(),
            order,
            info.fields["base_margin"],
            np.unique(info.query_starts),
        )

    def _cells(
        self, features: Sequence[_Feature], device: stoker.Device | None = None
    ) -> tuple[Any, Any, Any]:
        """The values, and if they are sparse the rows' starts and the columns. Values that are on
        `device` stay there."""
        data, places = self._data, self._places(features)
        if self._is_from_file and is_sparse(data):
            # A LIBSVM file does not say how many features there are, only which it uses.
            data = data.copy()
            data.resize(self.num_row(), len(features))
        if places is None and data.shape[1] != len(features):
            raise stoker.InvalidArgument(
                f"the data has {self.num_col()} features, and the model {len(features)}"
            )
        if (on_device := floats_on(device, data, self._missing, places)) is not None:
            return on_device, None, None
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
        return values, starts, columns


class QuantileDMatrix(DMatrix):
    """The same. Every set gets the bins of the training data, as the parameter `max_bin` asks."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        max_quantile_batches: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, label, **options)
