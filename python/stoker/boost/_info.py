"""What goes with a table's rows: labels, weights, base margins, queries and bounds of times."""

from typing import Any, Self

import numpy as np
import numpy.typing as npt

import stoker
from stoker.boost._arrays import Floats, as_floats, collected, on_host

Starts = npt.NDArray[np.uint32]
FLOAT_FIELDS = ("label", "weight", "base_margin", "label_lower_bound", "label_upper_bound")
_WORDS = {"label": "labels", "weight": "weights", "base_margin": "base margins"}


class RowInfo:
    """An absent field is empty. Labels and base margins may have several columns."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.fields: dict[str, Floats] = dict.fromkeys(FLOAT_FIELDS, np.empty(0, np.float32))
        self.query_starts: Starts = np.empty(0, np.uint32)

    def set_field(self, field: str, values: Any) -> None:
        what = _WORDS.get(require_field(field), field)
        if values is None:
            self.fields[field] = np.empty(0, np.float32)
            return
        array = as_floats(values, f"the {what}")
        if array.ndim == 2 and array.shape[1] == 1:
            array = array.ravel()
        if field == "base_margin" and array.ndim == 1 and 0 < self.rows < len(array):
            array = array if len(array) % self.rows else array.reshape(self.rows, -1)
        counts = [self.rows, 0] if array.ndim == 1 and field != "label" else [self.rows]
        if field == "weight" and array.ndim == 1 and len(array) < self.rows:
            # They may be for queries that are given later, so their use checks the count.
            counts.append(len(array))
        if field == "weight" and len(self.query_starts):
            counts.append(len(self.query_starts) - 1)
        most_axes = 2 if field in ("label", "base_margin") else 1
        if not 1 <= array.ndim <= most_axes or len(array) not in counts:
            raise stoker.InvalidArgument(
                f"the {what} have the shape {array.shape}, for {self.rows} rows"
            )
        self.fields[field] = array

    def set_group(self, sizes: Any) -> None:
        counts = np.asarray(on_host(collected(sizes))).ravel()
        if counts.dtype.kind not in "iuf" or (counts < 0).any() or (counts % 1 != 0).any():
            raise stoker.InvalidArgument("the groups' sizes must be whole numbers of 0 or more")
        if len(counts) and counts.sum() != self.rows:
            raise stoker.InvalidArgument(
                f"the groups hold {counts.sum()} rows, and the data {self.rows}"
            )
        self.query_starts = np.cumsum([0, *counts] if len(counts) else []).astype(np.uint32)

    def set_qid(self, qid: Any) -> None:
        ids = np.asarray(on_host(collected(qid))).ravel()
        if len(ids) != self.rows:
            raise stoker.InvalidArgument(f"there are {len(ids)} qids for {self.rows} rows")
        if (is_absent := ids != ids).any():
            raise stoker.InvalidArgument(f"the qid of row {is_absent.argmax()} is missing")
        starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]][: self.rows])
        _, firsts = np.unique(ids[starts], return_index=True)
        if len(firsts) != len(starts):
            row = np.delete(starts, firsts)[0]
            raise stoker.InvalidArgument(
                f"row {row} has the qid {ids[row]} of an earlier query; sort the rows by their qid"
            )
        self.query_starts = np.r_[starts, self.rows].astype(np.uint32)

    def labels_for_training(self, of_times: bool) -> Floats:
        """The two bounds of a time count as two columns of labels."""
        lower, upper = self.fields["label_lower_bound"], self.fields["label_upper_bound"]
        has_both = len(lower) == len(upper) == self.rows
        if of_times and not has_both:
            raise stoker.InvalidArgument(
                "survival:aft needs label_lower_bound and label_upper_bound"
            )
        if not of_times:
            return self.fields["label"]
        return np.stack([np.where(lower == -np.inf, np.float32(0), lower), upper], axis=1)

    def weights_of_rows(self) -> Floats:
        weights, sizes = self.fields["weight"], np.diff(self.query_starts)
        if not len(sizes) and len(weights) not in (0, self.rows):
            raise stoker.InvalidArgument(
                f"the weights have the shape {weights.shape}, for {self.rows} rows"
            )
        if not len(weights) or not len(sizes):
            return weights
        if len(weights) != len(sizes):
            raise stoker.InvalidArgument(
                f"there are {len(weights)} weights for {len(sizes)} queries; each query takes one"
            )
        return np.repeat(weights, sizes)

    def take(self, rows: npt.NDArray[np.intp]) -> Self:
        """Without the queries. A query's weight goes to each of its rows."""
        taken = type(self)(len(rows))
        for field, values in (self.fields | {"weight": self.weights_of_rows()}).items():
            taken.fields[field] = values[rows] if len(values) else values
        return taken

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        whole = cls(sum(part.rows for part in parts))
        parts = [part for part in parts if part.rows]
        for field in FLOAT_FIELDS if parts else ():
            values = [part.fields[field] for part in parts]
            if any(map(len, values)) and not all(map(len, values)):
                raise stoker.InvalidArgument(f"only some of the batches have a {field}")
            whole.fields[field] = np.concatenate(values)
        if sizes := [size for part in parts for size in np.diff(part.query_starts)]:
            whole.set_group(sizes)
        return whole


def require_field(field: str) -> str:
    if field not in FLOAT_FIELDS:
        raise stoker.InvalidArgument(
            f"the field {field!r} is not supported; there are {', '.join(FLOAT_FIELDS)}"
        )
    return field
