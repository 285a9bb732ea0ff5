"""Algorithms that move some elements to the front of a buffer as long as their input.

Each returns that buffer, and the number of those elements as a buffer of one int64.
"""

import numpy as np

from stoker import _core
from stoker._algorithms.arguments import (
    Operand,
    elementwise_in,
    output,
    require_buffers,
    require_same_shape,
    require_same_type,
    typed_operands,
)
from stoker._core import Buffer, InvalidArgument, Queue


def _outputs(queue: Queue, x: Buffer, out: Buffer | None) -> tuple[Buffer, Buffer]:
    require_buffers(x=x)
    out = output(queue, out, (x.size,), x.dtype)
    require_same_type(x=x, out=out)
    return out, queue.allocate(1, np.int64)


def _other_operands(x: Buffer, predicate: str, operands: dict[str, Operand]) -> dict[str, Operand]:
    if not isinstance(predicate, str):
        raise TypeError('`predicate` must be text; for a buffer of flags, give "flag", flag=flags')
    if "x" in operands:
        raise InvalidArgument("`x` is the element, so no operand can have that name")
    require_same_shape(x=x, **elementwise_in(predicate, operands))
    return typed_operands(operands, x)


def select(
    queue: Queue, x: Buffer, predicate: str, /, *, out: Buffer | None = None, **operands: Operand
) -> tuple[Buffer, Buffer]:
    """The elements for which an expression of `x` holds: `select(queue, y, "x > 0")`."""
    out, count = _outputs(queue, x, out)
    _core._select(queue, x, predicate, _other_operands(x, predicate, operands), out, count)
    return out, count


def partition(
    queue: Queue, x: Buffer, predicate: str, /, *, out: Buffer | None = None, **operands: Operand
) -> tuple[Buffer, Buffer]:
    """As `select`, but the other elements follow, in their order too."""
    out, count = _outputs(queue, x, out)
    _core._partition(queue, x, predicate, _other_operands(x, predicate, operands), out, count)
    return out, count


def unique(queue: Queue, x: Buffer, *, out: Buffer | None = None) -> tuple[Buffer, Buffer]:
    """The first of each run of equal neighbours. For `numpy.unique`, sort first."""
    out, count = _outputs(queue, x, out)
    _core._unique(queue, x, out, count)
    return out, count


def run_lengths(
    queue: Queue, x: Buffer, *, out: Buffer | None = None, lengths: Buffer | None = None
) -> tuple[Buffer, Buffer, Buffer]:
    """As `unique`, with the length of each run: `values, lengths, count`."""
    out, count = _outputs(queue, x, out)
    if lengths is None:
        lengths = queue.allocate(x.size, np.int64)
    require_buffers(lengths=lengths)
    _core._run_lengths(queue, x, out, lengths, count)
    return out, lengths, count
