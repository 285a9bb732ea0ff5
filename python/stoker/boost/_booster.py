import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from stoker.boost import _arrays, _parameters
from stoker.boost._data import DMatrix
from stoker.boost._trees import _Model, _Predictor

ModelFile = str | os.PathLike[str] | bytes | bytearray


class Booster:
    """A model. `model_file` is XGBoost's JSON or UBJSON, as a path or as bytes."""

    def __init__(
        self, params: _parameters.Given = None, *, model_file: ModelFile | None = None
    ) -> None:
        self._device = ""
        self._take(_Model())
        self.set_param(params)
        if model_file is not None:
            self.load_model(model_file)

    def set_param(self, params: _parameters.Given | str, value: Any = None) -> None:
        """Only `device` matters to a finished model."""
        pairs = _parameters.as_text({params: value} if isinstance(params, str) else params)
        self._device = _parameters.parse([("device", self._device), *pairs]).device

    def predict(
        self,
        data: Any,
        output_margin: bool = False,
        *,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> Any:
        """From a DMatrix, or from what one takes. A device's float32 array gives one too."""
        matrix = data if isinstance(data, DMatrix) else DMatrix(data)
        model, rows = self._fitted(), matrix.num_row()
        matrix._require_codes(self._features, self._coded)
        rounds = iteration_range[0], iteration_range[1] or model.rounds
        as_classes = model.objective == "multi:softmax" and not output_margin
        shape = (rows, model.outputs) if strict_shape or model.outputs > 1 else (rows,)
        device = _arrays.device_of(matrix._data)
        if device and not as_classes and np.isnan(matrix._missing) and not matrix.feature_names:
            queue, predictor = self._predictor(device, rounds)
            raw = _arrays.as_buffer(matrix._data, queue)
            if raw.dtype == np.float32 and raw.shape[1] == len(self._features):
                on_device = queue.allocate(shape, np.float32)
                predictor.on_device(queue, raw, output_margin, on_device)
                queue.finish()
                return _arrays.like(on_device, matrix._data)
        queue, predictor = self._predictor(
            device or stoker.Device.select(self._device or None), rounds
        )
        results = np.empty(shape, np.float32)
        predictor.on_host(queue, matrix._part(self._features), output_margin or as_classes, results)
        return (
            results.argmax(axis=1, keepdims=strict_shape).astype(np.float32)
            if as_classes
            else results
        )

    def inplace_predict(
        self,
        data: Any,
        *,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float | None = None,
        strict_shape: bool = False,
    ) -> Any:
        if predict_type not in ("value", "margin"):
            raise stoker.InvalidArgument(f"predict_type is value or margin, not {predict_type!r}")
        matrix, as_margins = DMatrix(data, missing=missing), predict_type == "margin"
        return self.predict(
            matrix, as_margins, iteration_range=iteration_range, strict_shape=strict_shape
        )

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """As UBJSON if the name ends in .ubj, and else as JSON."""
        self._fitted().save(Path(fname).expanduser())

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        if raw_format not in ("json", "ubj"):
            raise stoker.InvalidArgument(f"the format is json or ubj, not {raw_format!r}")
        return bytearray(self._fitted().encode(raw_format == "json"))

    def load_model(self, fname: ModelFile) -> None:
        if isinstance(fname, bytes | bytearray):
            self._take(_Model.decode(bytes(fname)))
        else:
            self._take(_Model.load(Path(fname).expanduser()))

    def get_score(self, *, importance_type: str = "weight") -> dict[str, float]:
        """For the features that some split uses: weight, gain, cover, total_gain or total_cover."""
        scores, uses = self._fitted().importance(importance_type), self._model.importance("weight")
        return {
            it.name or f"f{place}": scores[place]
            for place, it in enumerate(self._features)
            if uses[place]
        }

    def num_boosted_rounds(self) -> int:
        return self._model.rounds

    def num_features(self) -> int:
        return len(self._features)

    @property
    def feature_names(self) -> list[str] | None:
        return [feature.name for feature in self._features if feature.name] or None

    @property
    def feature_types(self) -> list[str] | None:
        return [feature.type for feature in self._features if feature.type] or None

    @property
    def best_iteration(self) -> int:
        return int(self._early("best_iteration"))

    @property
    def best_score(self) -> float:
        return float(self._early("best_score"))

    def attributes(self) -> dict[str, str]:
        return self._model.attributes

    def attr(self, key: str) -> str | None:
        return self.attributes().get(key)

    def set_attr(self, **attributes: Any) -> None:
        """None removes one."""
        merged = self.attributes() | attributes
        self._model.attributes = {key: str(it) for key, it in merged.items() if it is not None}

    def copy(self) -> "Booster":
        return self._of(_Model(self._model), self._device)

    def __getitem__(self, rounds: int | slice) -> "Booster":
        chosen = range(self._model.rounds)[rounds]
        chosen = range(chosen, chosen + 1) if isinstance(chosen, int) else chosen
        if chosen.step != 1:
            raise stoker.InvalidArgument("a slice of a model cannot have a step")
        return self._of(self._fitted().slice(chosen.start, chosen.stop), self._device)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": 1,
            "device": self._device,
            "model": self._model.outputs and self.save_raw(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Booster.__init__(self, {"device": state["device"]}, model_file=state["model"] or None)

    @classmethod
    def _of(cls, model: _Model, device: str) -> "Booster":
        booster = cls({"device": device})
        booster._take(model)
        return booster

    def _take(self, model: _Model) -> None:
        @functools.lru_cache(maxsize=2)
        def predictor(
            device: stoker.Device, rounds: tuple[int, int]
        ) -> tuple[stoker.Queue, _Predictor]:
            return stoker.Queue(device), _Predictor(device, model.slice(*rounds))

        self._model, self._features, self._predictor = model, model.features, predictor
        nameless = [
            place for place, it in enumerate(self._features) if it.type == "c" and not it.categories
        ]
        uses = model.importance("weight") if nameless else []
        self._coded = [place for place in nameless if uses[place]]

    def _fitted(self) -> _Model:
        if not self._model.outputs:
            raise stoker.InvalidArgument("this booster has no model yet; train or load one")
        return self._model

    def _early(self, key: str) -> str:
        if (value := self.attr(key)) is None:
            raise AttributeError(f"{key} is set only by early stopping")
        return value
