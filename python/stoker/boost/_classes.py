"""A classifier's labels, and the codes from 0 that its trees are trained on."""

import numbers
from typing import Any

import numpy as np
import numpy.typing as npt

import stoker
from stoker.boost._arrays import NUMBERS, Floats
from stoker.boost._trees import _Model

Classes = npt.NDArray[Any]


def classes_of(model: _Model) -> Classes:
    names, are_numbers = model.classes
    if not names:
        return np.arange(model.outputs if model.objective.startswith("multi:") else 2)
    if not are_numbers:
        return np.array(names)
    if all(name.removeprefix("-").isdecimal() for name in names):
        return np.array([int(name) for name in names])
    values = np.array(names, float)
    return values.astype(int) if (values % 1 == 0).all() else values


def name_classes(model: _Model, classes: Classes) -> None:
    if classes.tolist() != list(range(len(classes))):
        model.classes = [str(it) for it in classes], classes.dtype.kind in "iuf"


def of_one_type(labels: npt.NDArray[np.object_]) -> npt.NDArray[Any]:
    """Objects that are all numbers become an array of numbers."""
    items = labels.ravel().tolist()
    if all(isinstance(it, str) for it in items):
        return labels
    if all(isinstance(it, numbers.Integral | np.bool_) for it in items):
        return np.array(items).reshape(labels.shape)
    is_text = isinstance(items[0], str)
    for row, item in enumerate(items):
        if not isinstance(item, str if is_text else NUMBERS):
            raise stoker.InvalidArgument(
                f"the label of row {row} is {item!r}; labels must be all numbers or all text"
            )
    return labels.astype(float)


def new_classes(found: Classes, count: int) -> Classes:
    """Labels that are codes already mean what they do to `train`, even if some class has no row."""
    if len(found) < count and found.dtype.kind in "iufb" and np.isin(found, range(count)).all():
        return np.arange(count).astype(bool if found.dtype == bool and count == 2 else int)
    if len(found) < 2:
        raise stoker.InvalidArgument("the labels have only one class, so there is nothing to learn")
    return found


def codes_of(labels: Any, classes: Classes) -> Floats:
    labels = np.asarray(labels).ravel()
    found, places = np.unique(labels, return_inverse=True)
    # A model's file keeps a class that is not a number as its text.
    key = str if classes.dtype.kind == "U" else lambda label: label
    codes = {key(label): code for code, label in enumerate(classes)}
    if strange := [label for label in found if key(label) not in codes]:
        raise stoker.InvalidArgument(
            f"the label '{strange[0]}' is not among the classes of the training data or the model"
        )
    return np.array([codes[key(label)] for label in found], np.float32)[places]


def chances_of(margins: Floats) -> Floats:
    if margins.ndim == 1:
        margins = np.stack([np.zeros_like(margins), margins], axis=1)
    powers = np.exp(margins - margins.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
