from collections.abc import Callable, Mapping, Sequence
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
from stoker.boost._prediction import explanation_for, shape_of
from stoker.boost.dask._data import DaskDMatrix, _cut_like, whole_rows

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
    pred_leaf: bool = False,
    pred_contribs: bool = False,
    approx_contribs: bool = False,
    pred_interactions: bool = False,
    validate_features: bool = True,
    base_margin: Any = None,
) -> Any:
    """Lazily: a frame gives a series, or a frame for several classes; the rest give an array.

    `model` is a booster, or what `train` returned.
    """
    options = data._options if isinstance(data, DaskDMatrix) else {"missing": missing}
    how = {
        "output_margin": output_margin,
        "iteration_range": iteration_range,
        "strict_shape": strict_shape,
        "pred_leaf": pred_leaf,
        "pred_contribs": pred_contribs,
        "approx_contribs": approx_contribs,
        "pred_interactions": pred_interactions,
        "validate_features": validate_features,
    }
    predictor = BlockPredictor(_booster_of(model), options, how)
    if isinstance(data, DaskDMatrix):
        return with_lengths(predictor.to_array(data._data, data._base_margin), data._lengths())
    if isinstance(whole_rows(data), dask.array.Array) or predictor.sample().ndim > 2:
        return predictor.to_array(data, base_margin)
    return predictor.to_frame(data, base_margin)


def inplace_predict(
    client: distributed.Client | None,
    model: Model,
    data: Any,
    *,
    predict_type: str = "value",
    **options: Any,
) -> Any:
    """Like `predict`, with the type `value` or `margin`."""
    return predict(
        client, model, data, output_margin={"value": False, "margin": True}[predict_type], **options
    )


def with_lengths(array: Any, lengths: Sequence[int]) -> Any:
    """The same blocks, with a known shape. Dask does not know how long a frame's partitions are."""
    return array.map_blocks(_same, chunks=(tuple(lengths), *array.chunks[1:]), meta=array._meta)


def _same(block: Any) -> Any:
    return block


def _booster_of(model: Model) -> Booster:
    booster = model.result() if isinstance(model, distributed.Future) else model
    return booster if isinstance(booster, Booster) else booster["booster"]


@dataclass(frozen=True, eq=False)
class BlockPredictor:
    booster: Booster
    options: dict[str, Any]
    how: dict[str, Any]  # the arguments of Booster.predict
    finish: Callable[[Any], Any] | None = None

    def to_array(self, data: Any, base_margin: Any) -> Any:
        data, sample = whole_rows(data), self.sample()
        margins = None if base_margin is None else _cut_like(base_margin, data)
        if not isinstance(data, dask.array.Array):
            return data.map_partitions(_predict_block, self._for_frames(), margins, meta=sample)
        axes = "iabc"[: sample.ndim]
        return dask.array.blockwise(
            _predict_block,
            axes,
            data,
            "ik",
            self._shared(),
            None,
            margins,
            None if margins is None else "im"[: margins.ndim],
            new_axes=dict(zip(axes[1:], sample.shape[1:], strict=True)),
            concatenate=True,
            meta=sample,
            dtype=sample.dtype,
        )

    def to_frame(self, frame: Any, base_margin: Any) -> Any:
        meta = _indexed(self.sample(), frame._meta)
        return frame.map_partitions(_predict_frame, self._for_frames(), base_margin, meta=meta)

    def _shared(self) -> Any:
        """One task holds the model, so that each worker loads it once."""
        return dask.delayed(self, traverse=False)

    def _for_frames(self) -> Any:
        """An older `map_partitions` passes a delayed argument on without computing it."""
        return self._shared() if Version(dask.__version__) >= Version("2025.5.1") else self

    def sample(self) -> Any:
        """Results for no rows, found without a device."""
        model, asks = self.booster._fitted(), self.how.get
        flags = "pred_leaf", "pred_contribs", "approx_contribs", "pred_interactions"
        strict, (first, end) = asks("strict_shape", False), self.how["iteration_range"]
        if (kind := explanation_for(*(asks(flag, False) for flag in flags))) is not None:
            shape = shape_of(model, (first, end or model.rounds), kind, strict)
        else:
            as_classes = model.objective == "multi:softmax" and not asks("output_margin")
            outputs = 1 if as_classes else model.outputs
            shape = (outputs,) if strict or outputs > 1 else ()
        empty = np.empty((0, *shape), np.float32)
        return self.finish(empty) if self.finish else empty


def _predict_block(block: Any, predictor: BlockPredictor, base_margin: Any) -> Any:
    matrix = DMatrix(block, base_margin=base_margin, **predictor.options)
    results = _arrays.on_host(predictor.booster.predict(matrix, **predictor.how))
    return predictor.finish(results) if predictor.finish else results


def _predict_frame(frame: Any, predictor: BlockPredictor, base_margin: Any) -> Any:
    return _indexed(_predict_block(frame, predictor, base_margin), frame)


def _indexed(results: Any, frame: Any) -> Any:
    if results.ndim == 2:
        return type(frame)(results, index=frame.index)
    return type(frame)({"prediction": results}, index=frame.index)["prediction"]
