"""A matrix from a file's URI, such as `train.txt?format=libsvm` or `train.csv?label_column=0`."""

import os
import urllib.parse
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from stoker.boost import _matrix_file
from stoker.boost._trees import _read_file


def read_uri(uri: str | os.PathLike[str]) -> dict[str, Any]:
    """DMatrix's arguments, and `has_open_width`. The file's own bytes tell its format."""
    text = os.fspath(uri)
    name, _, query = (text, "", "") if Path(text).exists() else text.partition("?")
    options = dict(urllib.parse.parse_qsl(query))
    if others := options.keys() - {"format", "indexing_mode", "label_column"}:
        raise stoker.InvalidArgument(f"{min(others)!r} in a file's URI is not supported")
    path = Path(name).expanduser()
    if (saved := _matrix_file.read(path)) is not None:
        return saved
    target = options.get("label_column")
    model, values, starts, columns, labels, qids = _read_file(path, target or "0")
    features, shape = model.features, (len(labels), len(model.features))
    if model.classes[0] or any(it.type == "c" for it in features):
        raise stoker.InvalidArgument(
            f"{name} has text in it; read it with pandas, which keeps names"
        )
    if len(starts):
        import scipy.sparse

        first = _first_index(options.get("indexing_mode", "0"), columns, name)
        shape = shape[0], shape[1] - first
        data = scipy.sparse.csr_array((values, columns - first, starts), shape=shape)
        qids = None if np.isnan(qids).all() else qids
        return {"data": data, "label": labels, "qid": qids, "has_open_width": True}
    if target is None:
        return {"data": np.c_[labels, values.reshape(shape)]}
    return {"data": values.reshape(shape), "label": labels}


def _first_index(mode: str, columns: Any, name: str) -> int:
    """The index of a LIBSVM file's first feature. The mode -1 takes 1 unless the file uses 0."""
    if mode not in ("0", "1", "-1"):
        raise stoker.InvalidArgument(f"indexing_mode is 0, 1 or -1, not {mode!r}")
    uses_zero = bool((columns == 0).any())
    if mode == "1" and uses_zero:
        raise stoker.InvalidArgument(f"{name} uses the index 0, but indexing_mode is 1")
    return int(mode != "0" and not uses_zero)
