from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import dask
import dask.array
import distributed
import numpy as np
from packaging.version import Version

from stoker.boost import _arrays
from stoker.boost._booster import Booster
from stoker.boost._data import DMatrix
from stoker.boost.dask._data import DaskDMatrix, whole_rows

# In quotes, because the Future of older Dasks takes no type argument.
Model: TypeAlias = "Booster | Mapping[str, Any] | distributed.Future[Booster]"


def predict(
    client: distributed.Client | None,
    model: Model,
    data: Any,
    *,
    output_margin: bool = False,
    missing: float | None = None,
    iteration_range: tuple[int, int] = (0, 0),
    strict_shape: bool = False,
) -> Any:
    """Lazily: a frame gives a series, or a frame for several classes; the rest give an array.

    `model` is a booster, or what `train` returned.
    """
    options = data._options if isinstance(data, DaskDMatrix) else {"missing": missing}
    how = BlockPredictor(_booster_of(model), options, output_margin, iteration_range, strict_shape)
    if isinstance(data, DaskDMatrix):
        return how.to_array(data._data)
    return (
        how.to_array(data) if isinstance(whole_rows(data), dask.array.Array) else how.to_frame(data)
    )


def inplace_predict(
    client: distributed.Client | None,
    model: Model,
    data: Any,
    *,
    predict_type: str = "value",
    **options: Any,
) -> Any:
    return predict(
        client, model, data, output_margin={"value": False, "margin": True}[predict_type], **options
    )


def _booster_of(model: Model) -> Booster:
    booster = model.result() if isinstance(model, distributed.Future) else model
    return booster if isinstance(booster, Booster) else booster["booster"]


@dataclass(frozen=True, eq=False)
class BlockPredictor:
    booster: Booster
    options: dict[str, Any]
    as_margins: bool
    rounds: tuple[int, int]
    strict_shape: bool = False
    finish: Callable[[Any], Any] | None = None

    def to_array(self, data: Any) -> Any:
        data, sample = whole_rows(data), self._sample()
        if not isinstance(data, dask.array.Array):
            return data.map_partitions(_predict_block, self._for_frames(), meta=sample)
        axes = "ij"[: sample.ndim]
        return dask.array.blockwise(
            _predict_block,
            axes,
            data,
            "ik",
            self._shared(),
            None,
            new_axes=dict(zip("j", sample.shape[1:], strict=False)),
            concatenate=True,
            meta=sample,
            dtype=sample.dtype,
        )

    def to_frame(self, frame: Any) -> Any:
        return frame.map_partitions(
            _predict_frame, self._for_frames(), meta=_indexed(self._sample(), frame._meta)
        )

    def _shared(self) -> Any:
        """One task holds the model, so that each worker loads it once."""
        return dask.delayed(self, traverse=False)

    def _for_frames(self) -> Any:
        """An older `map_partitions` passes a delayed argument on without computing it."""
        return self._shared() if Version(dask.__version__) >= Version("2025.5.1") else self

    def _sample(self) -> Any:
        """Results for no rows, found without a device."""
        model = self.booster._fitted()
        outputs = 1 if model.objective == "multi:softmax" and not self.as_margins else model.outputs
        empty = np.empty((0, outputs) if self.strict_shape or outputs > 1 else 0, np.float32)
        return self.finish(empty) if self.finish else empty


def _predict_block(block: Any, how: BlockPredictor) -> Any:
    matrix = DMatrix(block, **how.options)
    results = how.booster.predict(
        matrix, how.as_margins, iteration_range=how.rounds, strict_shape=how.strict_shape
    )
    return how.finish(_arrays.on_host(results)) if how.finish else _arrays.on_host(results)


def _predict_frame(frame: Any, how: BlockPredictor) -> Any:
    return _indexed(_predict_block(frame, how), frame)


def _indexed(results: Any, frame: Any) -> Any:
    if results.ndim == 2:
        return type(frame)(results, index=frame.index)
    return type(frame)({"prediction": results}, index=frame.index)["prediction"]
