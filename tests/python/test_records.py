"""A NumPy record is taken only for a struct of its own layout."""

import random

import numpy as np
import pytest

import stoker

SOURCE = """
typedef struct { char tag; int value; float2 at; } record;
kernel void second(global const record* in, global int* out) { *out = in[1].value; }
kernel void by_value(record in, global int* out) { *out = in.value; }
kernel void point(global const float3* in, global int* out) { *out = in[1].x; }"""
FIELDS = [("tag", "i1"), ("value", "i4"), ("at", "f4", 2)]


@pytest.fixture
def result_of():
    queue = stoker.Queue()
    program = queue.device.build(SOURCE)

    def run(name, values):
        out = queue.allocate(1, np.int32)
        queue.launch(
            program.kernel(name), 1, values if name == "by_value" else queue.upload(values), out
        )
        return queue.download(out)[0]

    return run


def records(dtype):
    values = np.zeros(2, dtype)
    values["value"] = [10, 20]
    return values


@pytest.mark.parametrize(
    "dtype",
    [
        np.dtype(FIELDS, align=True),
        np.dtype([("kind", "u1"), ("padding", "V3"), ("value", "u4"), ("x", "f4"), ("y", "f4")]),
        np.dtype([("tag", "?"), ("gap", "u1", 3), ("value", "i4"), ("at", "c8")]),
    ],
)
def test_the_same_layout_is_taken(result_of, dtype):
    assert result_of("second", records(dtype)) == 20
    assert result_of("by_value", records(dtype)[1]) == 20


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        (np.dtype(FIELDS), "have 13 bytes, and the kernel's 16"),
        (np.dtype([*FIELDS, ("end", "V3")]), "value is at byte 1, and the kernel's at 4"),
        (np.dtype([FIELDS[0], ("value", "f4"), FIELDS[2]], align=True), "value does not match"),
        (np.dtype([*FIELDS[:2], ("where", "f8")], align=True), "where does not match at"),
    ],
)
def test_another_layout_is_refused(result_of, dtype, cause):
    assert result_of("second", records(np.dtype(FIELDS, align=True))) == 20
    for name, values in (("second", records(dtype)), ("by_value", records(dtype)[1])):
        with pytest.raises(stoker.InvalidArgument, match=cause):
            result_of(name, values)


def test_three_lanes_take_the_room_of_four(result_of):
    assert result_of("point", np.arange(8, dtype=np.float32).reshape(2, 4)) == 4
    with pytest.raises(stoker.InvalidArgument, match="four columns"):
        result_of("point", np.zeros((4, 3), np.float32))
    with pytest.raises(stoker.InvalidArgument, match="12 bytes"):
        result_of("point", np.zeros(4, [(lane, "f4") for lane in "xyz"]))


def test_a_random_record_gives_its_last_field_or_is_refused():
    choose = random.Random(1)
    types = {"char": "i1", "short": "i2", "int": "i4", "long": "i8", "float": "f4"}
    members = [choose.choices(list(types), k=choose.randint(1, 4)) for _ in range(12)]
    queue = stoker.Queue()
    program = queue.device.build(
        "".join(
            f"struct s{n} {{ {' '.join(f'{it} m{at};' for at, it in enumerate(names))} }};"
            f"kernel void k{n}(global struct s{n}* in, global int* out) "
            f"{{ *out = in[1].m{len(names) - 1}; }}"
            for n, names in enumerate(members)
        )
    )
    out = queue.allocate(1, np.int32)
    for n, names in enumerate(members):
        fields = [(f"m{at}", types[it]) for at, it in enumerate(names)]
        aligned, packed = np.zeros(2, np.dtype(fields, align=True)), np.zeros(2, fields)
        aligned[fields[-1][0]] = 7
        queue.launch(program.kernel(f"k{n}"), 1, queue.upload(aligned), out)
        assert queue.download(out)[0] == 7
        if packed.itemsize != aligned.itemsize:
            with pytest.raises(stoker.InvalidArgument):
                queue.launch(program.kernel(f"k{n}"), 1, queue.upload(packed), out)
