import json

import numpy as np
import pytest

SOURCE = """#include "factor.h"
kernel void scale(global const float* in, global float* out, float by) {
  const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  out[i] = in[i] * by * FACTOR + EXTRA;
}

kernel void reverse(global int* v, local int* staged, int3 add) {
  staged[get_local_id(0)] = v[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  v[get_global_id(0)] = staged[get_local_size(0) - 1 - get_local_id(0)] + add.z;
}

kernel void copy_bytes(global const uchar* in, global uchar* out) {
  out[get_global_id(0)] = in[get_global_id(0)];
}

kernel void wild(global float* out, long at) { out[at] = 1; }
"""
DATA = np.arange(35, dtype=np.float32).reshape(5, 7)
SCALE = ["in:x.npy", "out:y.npy:float32:5x7", "float32:0.5"]


@pytest.fixture
def run_kernel(stoker, tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/factor.h").write_text("#define FACTOR 4\n")
    (tmp_path / "k.cl").write_text(SOURCE)
    np.save(tmp_path / "x.npy", DATA)

    def run(kernel, sizes, arguments, *flags, **options):
        each = [word for argument in arguments for word in ("--arg", argument)]
        includes = ["-I", "my headers", "-D", "EXTRA=1"]
        return stoker("run", *includes, "k.cl", kernel, "--range", sizes, *each, *flags, **options)

    return run


def test_runs_on_every_device(run_kernel, tmp_path, device):
    output = run_kernel("scale", "7,5", SCALE, "--device", device).stdout
    assert all(word in output for word in ("build", "transfer", "kernel"))
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), DATA * 2 + 1, strict=True)

    np.save(tmp_path / "a:b.npy", np.arange(6, dtype=np.int32))
    arguments = ["inout:a:b.npy:a:b.npy", "local:12", "int32:0,0,10"]
    result = run_kernel("reverse", 6, arguments, "--group=3", "--json", STOKER_DEVICE=device)
    assert json.loads(result.stdout)["from_cache"]
    assert np.load(tmp_path / "a:b.npy").tolist() == [12, 11, 10, 15, 14, 13]


def test_source_with_a_byte_order_mark_and_crlf(run_kernel, tmp_path):
    (tmp_path / "k.cl").write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode())
    run_kernel("scale", "7,5", SCALE)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), DATA * 2 + 1)


@pytest.mark.parametrize("seed", range(12))
def test_any_layout_of_npy_arrives_in_c_order(run_kernel, tmp_path, seed):
    random = np.random.default_rng(seed)
    name = ["int16", "uint8", "float64", "complex64", "float16", "int64"][seed % 6]
    array = (random.random(random.integers(1, 5, seed % 5)) * 100).astype(name)
    stored = array.astype(array.dtype.newbyteorder("<>"[seed // 2 % 2]), order="CF"[seed % 2])
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asarray(stored), version=(1 + seed % 3, 0))
    run_kernel("copy_bytes", array.nbytes, ["in:x.npy", f"out:y.npy:{name}:{array.size}"])
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.ravel(array), strict=True)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: good[:-1], "cut short"),
        (lambda good: good[:20], "inside its header"),
        (lambda good: b"", "not a NumPy"),
        (lambda good: b"PK\3\4" + good, ".npz"),
        (
            lambda good: good.replace(b"(5, 7), }" + b" " * 12, b"(5000000000000, 7), }"),
            "cut short",
        ),
        (
            lambda good: good.replace(b"(5, 7), }" + b" " * 18, b"(5000000000000000000, 7), }"),
            "too large",
        ),
        (lambda good: good.replace(b"(5, 7)", b"(5,-7)"), "bad shape"),
        (lambda good: good.replace(b"<f4", b"<U4"), "'<U4'"),
        (lambda good: good.replace(b"<f4", b"<i4"), "holds int32"),
    ],
)
def test_bad_npy_is_named(run_kernel, tmp_path, damage, cause):
    (tmp_path / "x.npy").write_bytes(damage((tmp_path / "x.npy").read_bytes()))
    errors = run_kernel("scale", "7,5", SCALE, status=1).stderr
    assert "x.npy" in errors
    assert cause in errors


@pytest.mark.parametrize(
    ("kernel", "sizes", "arguments", "status", "words"),
    [
        ("scal", "7", SCALE, 1, ["'scal'", "scale, reverse, copy_bytes, wild"]),
        ("scale", "7", SCALE[:2], 1, ["expected 3 arguments", "scale(global const float* in,"]),
        ("scale", "7", [*SCALE[:2], "int32:1"], 1, ["argument 3", "float by"]),
        ("scale", "7", ["in:absent.npy", *SCALE[1:]], 1, ["absent.npy"]),
        ("scale", "7", [SCALE[0], "out:no/y.npy:float32:7", SCALE[2]], 1, ["no/y.npy"]),
        ("scale", "7", [*SCALE[:2], "int8:300"], 2, ["int8:300"]),
        ("scale", "7", [SCALE[0], "out:y.npy:real:7", SCALE[2]], 2, ["'real'", "float32"]),
        ("scale", "-7", SCALE, 2, ["--range"]),
        ("scale", "1,1,1,1", SCALE, 2, ["three dimensions"]),
        ("reverse", "6", ["out:y.npy:int32:6", "local:24", "int32:1,2,3"], 1, ["group size"]),
        ("wild", "1", [SCALE[1], f"int64:{2**42}"], 1, ["faulted"]),
    ],
)
def test_a_failure_names_its_cause_and_spares_outputs(
    run_kernel, tmp_path, kernel, sizes, arguments, status, words
):
    (tmp_path / "y.npy").write_text("earlier")
    before = sorted(tmp_path.iterdir())
    result = run_kernel(kernel, sizes, arguments, status=status)
    assert [word for word in words if word not in result.stderr] == []
    assert result.stdout == ""
    assert (tmp_path / "y.npy").read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == before


def test_a_compile_error_gives_the_line(run_kernel, tmp_path, device):
    (tmp_path / "k.cl").write_text(SOURCE.replace("add.z", "oops"))
    assert "k.cl:10" in run_kernel("scale", 1, SCALE, "--device", device, status=1).stderr


def test_an_unknown_device_lists_the_devices(run_kernel, device_ids):
    for name in ("gpu:99", "abacus"):
        errors = run_kernel("scale", 1, SCALE, "--device", name, status=1).stderr
        assert all(word in errors for word in (name, *device_ids))


def test_devices_lists_the_cpu_once_and_accounts_for_every_back_end(stoker, tmp_path):
    found = json.loads(stoker("devices", "--json").stdout)
    (cpu,) = (device for device in found["devices"] if device["kind"] == "cpu")
    assert min(cpu["memory_bytes"], cpu["cache_bytes"], cpu["max_group_size"]) > 0
    present = {route["backend"] for device in found["devices"] for route in device["backends"]}
    assert present ^ {gone["backend"] for gone in found["missing"]} == {"cuda", "opencl", "sycl"}
    assert "pocl-opencl-icd" in stoker("devices", OCL_ICD_VENDORS=tmp_path).stdout


def test_bad_usage_exits_2(stoker):
    for arguments in ([], ["launch"], ["run", "k.cl"], ["cache"]):
        assert stoker(*arguments, status=2).stderr
