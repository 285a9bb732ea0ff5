"""A matrix's bins, in the form of XGBoost's quantile cuts."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

import stoker
from stoker.boost import _parameters
from stoker.boost._arrays import Floats
from stoker.boost._trees import _Feature, _find_bins, _Part

Cuts = tuple[npt.NDArray[np.uint64], Floats]


def cuts_of(
    device: stoker.Device, part: _Part, features: Sequence[_Feature], max_bin: int | None
) -> Cuts:
    bins = _find_bins(device, part, features, _parameters.parse({"max_bin": max_bin}))
    # The first and the last bin of a number also take all that lies beyond the training data.
    cuts = [
        own if feature.type == "c" else [-np.inf, *own[1:], np.inf]
        for feature, own in zip(features, bins, strict=True)
    ]
    starts = np.cumsum([0, *map(len, cuts)], dtype=np.uint64)
    return starts, np.concatenate(cuts).astype(np.float32)
