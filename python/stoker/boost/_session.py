"""Training in progress: the binned data on the device, and the margins that follow the model."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import stoker
from stoker.boost._arrays import Floats, as_floats
from stoker.boost._data import DMatrix
from stoker.boost._device_arrays import floats_on
from stoker.boost._trees import _Trainer

Objective = Callable[[Floats, DMatrix], tuple[Any, Any]]
Numbers = Floats | stoker.Buffer
Metric = Callable[[Floats, DMatrix], tuple[str, float] | list[tuple[str, float]]]


class Session:
    """`training` and `sets` are what `trainer` has, or stand for those in a user's functions."""

    def __init__(
        self,
        trainer: _Trainer,
        device: stoker.Device,
        training: DMatrix,
        sets: Sequence[DMatrix] = (),
    ) -> None:
        self.trainer, self.device, self.training = trainer, device, training
        self._training_changes = training._changes
        self._sets = [(matrix, matrix._changes) for matrix in sets]
        if trainer.streams:
            warnings.warn(
                f"the binned rows do not fit {device.id}, so some stream through it from the "
                "host's memory, which is slower; more workers would each hold fewer",
                stacklevel=5,
            )

    def trains_on(self, matrix: DMatrix) -> bool:
        return matrix is self.training and matrix._changes == self._training_changes

    def place_of(self, matrix: DMatrix) -> int | None:
        """Among the sets, if it is there as it is now."""
        wanted = matrix, matrix._changes
        return self._sets.index(wanted) if wanted in self._sets else None

    def add_set(self, matrix: DMatrix, part: Any) -> int:
        place = self.trainer.add_set(part, self.trains_on(matrix))
        self._sets.append((matrix, matrix._changes))
        return place

    def predictions(self, place: int | None, as_margins: bool, of_classes: bool = False) -> Floats:
        """Of a set, or of the training data. `of_classes` asks for the likeliest one's code."""
        values = self.trainer.predictions(place, as_margins).reshape(-1, self.trainer.outputs)
        if of_classes and not as_margins:
            return np.asarray(values.argmax(axis=1), np.float32)
        return values.ravel() if self.trainer.outputs == 1 else values

    def gradients_by(self, objective: Objective | None) -> tuple[Numbers | None, Numbers | None]:
        if objective is None:
            return None, None
        if not self.training.num_row():
            return np.empty(0, np.float32), np.empty(0, np.float32)
        return self.checked(*objective(self.predictions(None, True), self.training))

    def checked(self, gradients: Any, hessians: Any) -> tuple[Numbers, Numbers]:
        rows, outputs = self.training.num_row(), self.trainer.outputs
        pair = self._floats(gradients, "the gradients"), self._floats(hessians, "the hessians")
        for array in pair:
            if array.shape not in ((rows, outputs), (rows * outputs,), (rows * outputs, 1)):
                raise stoker.InvalidArgument(
                    f"the objective gave the shape {array.shape}, for {rows} rows of "
                    f"{outputs} outputs"
                )
        return pair

    def _floats(self, numbers: Any, what: str) -> Numbers:
        on_device = floats_on(self.device, numbers)
        return as_floats(numbers, what) if on_device is None else on_device


def scores_by(metric: Metric, predictions: Floats, matrix: DMatrix) -> dict[str, float]:
    given = metric(predictions, matrix)
    pairs = given if isinstance(given, list) else [given]
    return {str(name): float(score) for name, score in pairs}
