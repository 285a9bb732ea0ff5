"""The file that `DMatrix.save_binary` writes.

It is one line, `stoker matrix VERSION`, and then NumPy's zip archive of plain arrays, whose
checksums show any damage. The array `header` is JSON that describes the features.
"""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from stoker.boost import _columns
from stoker.boost._arrays import Floats
from stoker.boost._info import FLOAT_FIELDS, RowInfo
from stoker.boost._trees import _Feature, _write_atomically

_MARK, _VERSION = b"stoker matrix ", b"1\n"
_XGBOOSTS_MARK = b"\x01\xab\xff\xff"
_DAMAGE = (zipfile.BadZipFile, EOFError, OSError, LookupError, TypeError, ValueError, RuntimeError)


def write(
    path: Path,
    features: Sequence[_Feature],
    cells: tuple[Floats, Any, Any],
    info: RowInfo,
    feature_weights: Floats,
    has_open_width: bool,
) -> None:
    header = {
        "names": [it.name for it in features],
        "types": [it.type for it in features],
        "categories": [_columns.names_of(it) for it in features],
        "has_open_width": has_open_width,
    }
    values, starts, columns = cells
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "values": values,
        "group": np.diff(info.query_starts),
        "feature_weights": feature_weights,
    }
    arrays |= info.fields | ({} if starts is None else {"starts": starts, "columns": columns})
    content = io.BytesIO()
    content.write(_MARK + _VERSION)
    np.savez(content, **arrays)
    _write_atomically(path, content.getvalue())


def read(path: Path) -> dict[str, Any] | None:
    """What `read_uri` gives, or None if this is some other kind of file."""
    try:
        # Reading the start of a pipe would take it from the reader of text.
        file = path.open("rb") if path.is_file() else None
    except OSError as error:
        raise stoker.Error(f"cannot read {path}: {error.strerror}") from error
    if file is None:
        return None
    with file:
        first_line = file.readline(len(_MARK) + 8)
        if first_line.startswith(_XGBOOSTS_MARK):
            raise stoker.InvalidArgument(
                f"{path} is XGBoost's binary buffer, which is not supported; make the matrix from "
                "its data, and save that with Stoker's save_binary"
            )
        version = first_line.removeprefix(_MARK)
        if not first_line.startswith(_MARK) or not version.strip().isdigit():
            return None
        if int(version) > int(_VERSION):
            raise stoker.InvalidArgument(
                f"{path} is a matrix of version {int(version)}, which needs a later Stoker"
            )
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                return _arguments(arrays)
        except _DAMAGE as error:
            raise stoker.InvalidArgument(f"the matrix in {path} is damaged: {error}") from error


def _arguments(arrays: Any) -> dict[str, Any]:
    header, data = json.loads(arrays["header"].tobytes()), arrays["values"]
    names, types, categories = header["names"], header["types"], header["categories"]
    if data.ndim == 1:
        import scipy.sparse

        starts = arrays["starts"]
        shape = len(starts) - 1, len(names)
        data = scipy.sparse.csr_array((data, arrays["columns"], starts), shape=shape)
        data.check_format()
    elif any(categories):
        data = _with_names(data, categories)
    info = {name: arrays[name] for name in (*FLOAT_FIELDS, "group", "feature_weights")}
    return {name: values for name, values in info.items() if len(values)} | {
        "data": data,
        "feature_names": names if any(names) else None,
        "feature_types": types if any(types) else None,
        "has_open_width": header["has_open_width"],
    }


def _with_names(codes: Floats, categories: list[list[Any]]) -> Any:
    """Only a frame is matched to a model's categories by name, as the saved one was."""
    import pandas

    def column(values: Floats, names: list[Any]) -> Any:
        if not names:
            return values
        return pandas.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), names)

    return pandas.DataFrame(dict(enumerate(map(column, codes.T, categories))))
