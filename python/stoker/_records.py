"""Whether a NumPy record type has the layout of a kernel's struct or vector."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np


class Run(NamedTuple):
    """Numbers of one type that lie side by side."""

    name: str
    offset: int
    number_bytes: int
    is_floating: bool
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.number_bytes * self.length

    @property
    def is_raw(self) -> bool:
        """An array of bytes may stand for anything."""
        return self.number_bytes == 1 and self.length > 1

    def holds(self, offset: int, number: "Run") -> bool:
        """Whether one number of another run, at `offset`, is one of this run's."""
        if not self.offset <= offset <= self.end - number.number_bytes:
            return False
        same_type = (self.number_bytes, self.is_floating) == number[2:4]
        return self.is_raw or (same_type and (offset - self.offset) % self.number_bytes == 0)


def _runs(dtype: np.dtype[Any], name: str = "", offset: int = 0) -> Iterator[Run]:
    element, shape = dtype.subdtype or (dtype, ())
    count = math.prod(shape)
    if element.fields is None:
        # Text and untyped bytes say nothing of the layout.
        if element.kind not in "SUV":
            parts = 2 if element.kind == "c" else 1
            yield Run(name, offset, element.itemsize // parts, element.kind in "fc", count * parts)
        return
    for index in range(count):
        prefix = f"{name}[{index}]." if shape else f"{name}." if name else ""
        for member in element.names or ():
            member_type, start = element.fields[member][:2]
            yield from _runs(
                member_type, prefix + member, offset + index * element.itemsize + start
            )


def _misfit(run: Run, struct: list[Run], struct_bytes: int) -> str | None:
    for start in range(run.offset, run.end, run.number_bytes):
        offset = start % struct_bytes
        met = [it for it in struct if it.offset < offset + run.number_bytes and offset < it.end]
        # A number that meets none of the kernel's is padding that the record spells out.
        if met and not any(it.holds(offset, run) for it in met):
            return f"its field {run.name} does not match {met[0].name or 'a lane'} at byte {offset}"
    return None


def difference(
    dtype: np.dtype[Any], struct_bytes: int, fields: list[tuple[str, int, int, bool, int]]
) -> str | None:
    """What keeps a record type from standing for the kernel's type, if anything does."""
    struct = [Run(*it) for it in fields]
    # A vector without padding is an array of its lanes, which a record may cut anywhere.
    if len(struct) == 1 and not struct[0].name and struct[0].end == struct_bytes:
        struct, struct_bytes = [struct[0]._replace(length=1)], struct[0].number_bytes
    if dtype.itemsize % struct_bytes != 0:
        return f"its records have {dtype.itemsize} bytes, and the kernel's {struct_bytes}"
    offsets = {it.name: it.offset for it in struct}
    for run in _runs(dtype):
        if (declared := offsets.get(run.name, run.offset)) != run.offset:
            return f"its field {run.name} is at byte {run.offset}, and the kernel's at {declared}"
        if not run.is_raw and (misfit := _misfit(run, struct, struct_bytes)):
            return misfit
    return None
