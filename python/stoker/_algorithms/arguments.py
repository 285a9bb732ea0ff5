"""Brings the algorithms' arguments into the form that the extension takes."""

import math
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from stoker import _core
from stoker._core import Buffer, InvalidArgument, Queue, Variable

Scalar: TypeAlias = int | float | np.number[Any] | np.bool_
Operand: TypeAlias = Buffer | Scalar | Variable
Shape: TypeAlias = tuple[int, ...]


def require_buffers(**named: object) -> None:
    for name, value in named.items():
        if not isinstance(value, Buffer):
            raise TypeError(
                f"`{name}` must be a Buffer, not {type(value).__name__}; "
                "queue.upload and queue.from_dlpack make one"
            )


def require_same_shape(**named: Buffer) -> None:
    (first, like), *others = named.items()
    for name, buffer in others:
        if buffer.shape != like.shape:
            raise InvalidArgument(
                f"`{name}` has the shape {buffer.shape}, but `{first}` has {like.shape}"
            )


def require_same_type(**named: Buffer) -> None:
    (first, like), (name, buffer) = named.items()
    if buffer.dtype != like.dtype:
        raise InvalidArgument(f"`{name}` is {buffer.dtype}, but `{first}` is {like.dtype}")


def as_bits(name: str, buffer: Buffer) -> Buffer:
    """For elements that are only moved, and so may be of any type of a number's size."""
    if buffer.dtype.itemsize not in (1, 2, 4, 8):
        raise InvalidArgument(f"`{name}` is {buffer.dtype}; elements must have 1, 2, 4 or 8 bytes")
    return buffer.view(f"u{buffer.dtype.itemsize}")


def output(queue: Queue, out: Buffer | None, shape: Shape, dtype: DTypeLike) -> Buffer:
    if out is None:
        return queue.allocate(shape, dtype)
    require_buffers(out=out)
    return out


def typed_output(
    queue: Queue, out: Buffer | None, shape: Shape, asked: DTypeLike | None, usual: DTypeLike
) -> Buffer:
    """For an algorithm whose caller may choose the type, by `dtype` or by giving `out`."""
    made = output(queue, out, shape, usual if asked is None else asked)
    if asked is not None and made.dtype != np.dtype(asked):
        raise InvalidArgument(f"`out` is {made.dtype}, but `dtype` is {np.dtype(asked)}")
    return made


def typed_scalar(name: str, value: object, beside: list[np.dtype[Any]] | None = None) -> Any:
    """A NumPy scalar keeps its type. One of Python's takes it from the operands `beside` it."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool | np.bool_):
        return np.int32(value)
    if isinstance(value, np.number):
        return np.float32(value) if isinstance(value, np.float16) else value
    if isinstance(value, float):
        floats = [it.itemsize for it in beside or [] if it.kind == "f"]
        return np.float32(value) if floats and max(floats) <= 4 else np.float64(value)
    if not isinstance(value, int):
        raise TypeError(
            f"`{name}` must be a Buffer or a number, not {type(value).__name__}; "
            "queue.upload and queue.from_dlpack make a Buffer"
        )
    widest = [it.type for it in beside or [] if it.kind in "iu" and it.itemsize >= 4]
    widest.sort(key=lambda it: -np.dtype(it).itemsize)
    for dtype in [*widest[:1], np.int32, np.int64, np.uint64]:
        if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            return dtype(value)
    raise InvalidArgument(f"`{name}` is {value}, which does not fit 64 bits")


def typed_operands(operands: dict[str, Operand], *others: Buffer) -> dict[str, Any]:
    beside = [
        it.dtype
        for it in (*operands.values(), *others)
        if isinstance(it, Buffer | Variable | np.number)
    ]
    return {
        name: value if isinstance(value, Buffer | Variable) else typed_scalar(name, value, beside)
        for name, value in operands.items()
    }


def elementwise_in(text: str, operands: dict[str, Operand]) -> dict[str, Buffer]:
    subscripted = re.findall(r"(\w+)\s*\[", text)
    return {
        name: value
        for name, value in operands.items()
        if isinstance(value, Buffer) and name not in subscripted
    }


@dataclass
class Values:
    """A buffer or an expression."""

    native: Any
    shape: Shape
    dtype: np.dtype[Any]


def values_from(
    queue: Queue,
    values: Buffer | str,
    operands: dict[str, Operand],
    size: int | None = None,
    out: Buffer | None = None,
) -> Values:
    """`out` gives the shape if nothing else does."""
    if not isinstance(values, str):
        require_buffers(values=values)
        if operands or size is not None:
            unknown = next(iter(operands), "size")
            raise TypeError(f"`{unknown}` is for an expression, and the values are a buffer")
        return Values(values, values.shape, values.dtype)
    if size is not None and size < 0:
        raise InvalidArgument(f"`size` is {size}, and cannot be negative")
    native = (values, typed_operands(operands), size)
    dtype = _core._type_of(queue, native)
    if buffers := elementwise_in(values, operands):
        require_same_shape(**buffers)
        return Values(native, next(iter(buffers.values())).shape, dtype)
    if size is not None:
        return Values(native, (size,), dtype)
    if out is None:
        raise InvalidArgument(
            f"the expression `{values}` has no buffer without a subscript, so it needs a `size`"
        )
    require_buffers(out=out)
    return Values(native, out.shape, dtype)


@dataclass
class Parts:
    """The segments of some values, and the shape of a result with one element for each."""

    native: Buffer | int
    shape: Shape


def parts_from(shape: Shape, axis: int | None, offsets: Buffer | None) -> Parts:
    if offsets is not None:
        require_buffers(offsets=offsets)
        if axis is not None:
            raise InvalidArgument("give `axis` or `offsets`, not both")
        return Parts(offsets, (max(offsets.size - 1, 0),))
    if axis is None:
        return Parts(1, (1,))
    if not shape or axis not in (-1, len(shape) - 1):
        raise InvalidArgument(f"`axis` is {axis}, and can only be the last of the shape {shape}")
    return Parts(math.prod(shape[:-1]), shape[:-1] or (1,))
