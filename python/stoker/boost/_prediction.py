"""A finished model's predictions and explanations, in XGBoost's shapes."""

import functools
from typing import Any

import numpy as np

import stoker
from stoker.boost import _arrays
from stoker.boost._data import DMatrix
from stoker.boost._trees import _Explainer, _Explanation, _Feature, _Model, _Predictor

Rounds = tuple[int, int]


class Predictions:
    """It keeps the model on the devices that it was last used on."""

    def __init__(self, model: _Model) -> None:
        @functools.lru_cache(maxsize=2)
        def loaded(
            device: stoker.Device, rounds: Rounds, kind: _Explanation | None
        ) -> tuple[stoker.Queue, Any]:
            part = model.slice(*rounds, 1)
            made = _Predictor(device, part) if kind is None else _Explainer(device, part, kind)
            return stoker.Queue(device), made

        self._model, self._loaded = model, loaded

    @functools.cached_property
    def features(self) -> list[_Feature]:
        """The list is a copy, which takes long for a wide model."""
        return self._model.features

    def predict(
        self, device: stoker.Device, matrix: DMatrix, rounds: Rounds, as_margins: bool, strict: bool
    ) -> Any:
        """A device's float32 array gives one too."""
        outputs, rows = self._model.outputs, matrix.num_row()
        as_classes = self._model.objective == "multi:softmax" and not as_margins
        shape = (rows, outputs) if strict or outputs > 1 else (rows,)
        queue, predictor = self._loaded(device, rounds, None)
        is_plain = np.isnan(matrix._missing) and not matrix.feature_names and not as_classes
        if _arrays.device_of(matrix._data) and is_plain and not len(matrix.get_base_margin()):
            raw = _arrays.as_buffer(matrix._data, queue)
            if raw.dtype == np.float32 and raw.shape[1] == len(self.features):
                on_device = queue.allocate(shape, np.float32)
                predictor.on_device(queue, raw, as_margins, on_device)
                queue.finish()
                return _arrays.like(on_device, matrix._data)
        results = np.empty(shape, np.float32)
        predictor.on_host(
            queue, matrix._part(self.features, device), as_margins or as_classes, results
        )
        return results.argmax(axis=1, keepdims=strict).astype(np.float32) if as_classes else results

    def explain(
        self,
        device: stoker.Device,
        matrix: DMatrix,
        rounds: Rounds,
        kind: _Explanation,
        strict: bool,
    ) -> _arrays.Floats:
        queue, explainer = self._loaded(device, rounds, kind)
        results = np.empty((matrix.num_row(), *shape_of(self._model, rounds, kind, strict)), "f4")
        explainer.explain(queue, matrix._part(self.features, device), results)
        return results


def explanation_for(
    leaves: bool, contributions: bool, approximate: bool, interactions: bool
) -> _Explanation | None:
    if leaves + contributions + interactions > 1:
        raise stoker.InvalidArgument(
            "ask for one of pred_leaf, pred_contribs and pred_interactions"
        )
    if interactions and approximate:
        raise stoker.InvalidArgument("approx_contribs with pred_interactions is not supported")
    if contributions:
        return _Explanation.approximate_contributions if approximate else _Explanation.contributions
    return _Explanation.leaves if leaves else _Explanation.interactions if interactions else None


def shape_of(model: _Model, rounds: Rounds, kind: _Explanation, strict: bool) -> tuple[int, ...]:
    """Of one row's explanation."""
    if kind is _Explanation.leaves:
        count, trees = rounds[1] - rounds[0], model.slice(*rounds, 1).trees
        if strict:
            return count, model.outputs, trees // max(count * model.outputs, 1)
        return () if trees == 1 else (trees,)
    sides = (model.width + 1,) * (2 if kind is _Explanation.interactions else 1)
    return (model.outputs, *sides) if strict or model.outputs > 1 else sides
