"""From users' tables to floats, coded as a model's features are."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from stoker.boost import _columns, _cuts, _frames, _matrix_file
from stoker.boost._arrays import (
    Floats,
    as_floats,
    as_table,
    device_of,
    is_frame,
    is_sparse,
    on_host,
)
from stoker.boost._batches import DataIter, gather
from stoker.boost._columns import Categories, Names, Types
from stoker.boost._device_arrays import floats_on
from stoker.boost._files import read_uri
from stoker.boost._info import RowInfo, Starts, require_field
from stoker.boost._left_out import refuse
from stoker.boost._trees import _Feature, _Part


class DMatrix:
    """Data with its labels. It holds what it is given, and is binned when training starts.

    `data` is a NumPy array, a frame, a SciPy sparse matrix, a device's array, a DataIter or a
    file's URI. A frame's categorical and text columns are categories. NaN and `missing` are
    missing.
    """

    _trained_bins: int | None = None  # the `max_bin` of the last training on it

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        missing: float | None = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Types = None,
        enable_categorical: bool = True,
        nthread: int | None = None,
        silent: bool = False,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        data_split_mode: int = 0,
    ) -> None:
        if data_split_mode != 0:
            refuse(f"data_split_mode={data_split_mode!r}", "workers can only share out the rows")
        given: dict[str, Any] = {}
        if isinstance(data, str | os.PathLike):
            given = read_uri(data)
        elif isinstance(data, DataIter):
            given = gather(data)
        # A LIBSVM file does not say how many features there are, only which it uses.
        self._has_open_width = given.pop("has_open_width", False)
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
        self._names = own_names
        self._types: Types = None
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

    @property
    def feature_names(self) -> list[str] | None:
        return self._names

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._names = None if names is None else self._one_each(names, "names")
        self._changes += 1

    @property
    def feature_types(self) -> list[str] | None:
        """Unless they were given, a frame's are `float`, `int`, `i` for truth values, or `c`."""
        if isinstance(self._types, list) or (self._types is None and not is_frame(self._data)):
            return self._types
        features = _columns.features_of(self._data, None, self._types, self._categories())
        return [it.type or "float" for it in features]

    @feature_types.setter
    def feature_types(self, types: Types) -> None:
        types = [types] * self.num_col() if isinstance(types, str) else types
        is_list = types is not None and not isinstance(types, Categories)
        self._types = self._one_each(types, "types") if is_list else types
        self._changes += 1

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """The result has `to_arrow`, whatever `export_to_arrow` is."""
        return Categories(self._features())

    def get_quantile_cut(self) -> _cuts.Cuts:
        """Where each feature's cuts start, and the cuts: the bounds of its bins, or its categories.

        They are those of the last training on this matrix, or else of its own `max_bin` or `ref`.
        """
        if self._trained_bins is None and (ref := getattr(self, "ref", None)) is not None:
            return DMatrix.get_quantile_cut(ref)
        # The bins do not depend on the labels, which the matrix may lack.
        labelled, features = copy.copy(self), self._features()
        labelled._info = RowInfo(self.num_row())
        labelled.set_info(label=np.zeros(self.num_row(), np.float32))
        labelled.set_weight(self._info.weights_of_rows())
        device = device_of(self._data) or stoker.Device.select()
        max_bin = self._trained_bins or getattr(self, "max_bin", None)
        return _cuts.cuts_of(device, labelled._part(features, device), features, max_bin)

    def save_binary(self, fname: str | os.PathLike[str], silent: bool = True) -> None:
        """`DMatrix(fname)` loads it again. The format is Stoker's own."""
        features = self._features()
        _matrix_file.write(
            Path(fname).expanduser(),
            features,
            self._cells(features),
            self._info,
            self._feature_weights,
            self._has_open_width,
        )

    def num_row(self) -> int:
        """The number of rows."""
        return int(self._data.shape[0])

    def num_col(self) -> int:
        """The number of features."""
        return int(self._data.shape[1])

    def num_nonmissing(self) -> int:
        """The number of values that are not missing."""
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
        feature_types: Types = None,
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
            self.feature_names = feature_names
        if feature_types is not None:
            self.feature_types = feature_types

    def get_float_info(self, field: str) -> Floats:
        """A field such as `label`, `weight` or `base_margin`, by its name."""
        is_of_rows = field != "feature_weights"
        return self._info.fields[require_field(field)] if is_of_rows else self._feature_weights

    def set_float_info(self, field: str, data: Any) -> None:
        """Sets a field such as `label`, `weight` or `base_margin`, by its name."""
        if field == "feature_weights":
            self._feature_weights = as_floats([] if data is None else data, field).ravel()
        else:
            self._info.set_field(field, data)
        self._changes += 1

    def set_float_info_npy2d(self, field: str, data: Any) -> None:
        """Another name for `set_float_info`."""
        self.set_float_info(field, data)

    def get_uint_info(self, field: str) -> Starts:
        """The field `group_ptr`: the first row of each query, and then the number of rows."""
        if field != "group_ptr":
            refuse(f"the field {field!r}", "there is group_ptr")
        return self._info.query_starts

    def set_uint_info(self, field: str, data: Any) -> None:
        """Sets the queries, by the field `group`, `group_ptr` or `qid`."""
        if field not in ("group", "group_ptr", "qid"):
            refuse(f"the field {field!r}", "there are group, group_ptr and qid")
        if field == "qid":
            self.set_info(qid=data)
        else:
            self.set_group(np.diff(np.asarray(data, np.int64)) if field == "group_ptr" else data)

    def get_label(self) -> Floats:
        """The rows' labels."""
        return self.get_float_info("label")

    def get_weight(self) -> Floats:
        """The weights, or an empty array."""
        return self.get_float_info("weight")

    def get_base_margin(self) -> Floats:
        """The margins that training starts from, or an empty array."""
        return self.get_float_info("base_margin")

    def get_group(self) -> Starts:
        """The number of rows in each query."""
        return np.diff(self._info.query_starts)

    def set_label(self, label: Any) -> None:
        """Sets the rows' labels."""
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        """Sets a weight for each row, or for each query if there are queries."""
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        """Sets the margins that training starts from, in place of the base score."""
        self.set_float_info("base_margin", margin)

    def set_group(self, group: Any) -> None:
        """Divides the rows into queries of these sizes."""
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

    def _one_each(self, given: Any, what: str) -> list[str] | None:
        texts = [given] if isinstance(given, str) else [str(it) for it in given]
        if texts and len(texts) != self.num_col():
            raise stoker.InvalidArgument(
                f"the data has {self.num_col()} features, and {len(texts)} {what}"
            )
        return texts or None

    def _categories(self) -> Names:
        return _columns.names_in(self._data, self._types)

    def _features(self, categories: Names | None = None) -> list[_Feature]:
        categories = self._categories() if categories is None else categories
        return _columns.features_of(self._data, self._names, self._types, categories)

    def _require_codes(self, features: Sequence[_Feature], coded: Sequence[int]) -> None:
        """`coded` are features that a model splits by codes for which it has no names."""
        if not coded or not is_frame(self._data):
            return
        places = _columns.places_of(features, self._names) or range(self.num_col())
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
        data, places = self._data, _columns.places_of(features, self._names)
        if self._has_open_width:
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
    """A DMatrix under XGBoost's other name. Every set gets the bins of the training data."""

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
        self.max_bin, self.ref = max_bin, ref


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """The same, from a DataIter. Any matrix streams through a device that it does not fit, and the
    free memory decides how much of it stays there, so `cache_host_ratio` has no effect."""

    def __init__(
        self, data: DataIter, *, cache_host_ratio: float | None = None, **options: Any
    ) -> None:
        if not isinstance(data, DataIter):
            raise TypeError(f"this takes a DataIter, not {type(data).__name__}")
        super().__init__(data, **options)
