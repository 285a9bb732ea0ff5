"""As near as a CPU comes to AMD's and Intel's GPUs: see programs/posing_layer.cpp."""

import json
import sys

import pytest
from conftest import ROOT, posing_gpu

TRAIN = ROOT / "tests/python/train_some.py"
ROCM = {"POSE_EXTENSIONS": "cl_amd_device_attribute_query", "POSE_VERSION": "3614.0 (HSA1.1,LC)"}
MESA = {"POSE_PLATFORM": "rusticl", "POSE_EXTENSIONS": "cl_khr_subgroup_shuffle"}


@pytest.mark.parametrize(
    ("answers", "width"),
    [
        ({"POSE_WIDTHS": "8 16 32"}, 16),
        ({"POSE_WIDTHS": "4"}, 1),
        (ROCM | {"POSE_NAME": "gfx90a:sramecc+:xnack-"}, 64),
        (ROCM | {"POSE_NAME": "gfx1100"}, 32),
        (ROCM | {"POSE_NAME": "gfx701"}, 1),
        (ROCM | {"POSE_NAME": "gfx900", "POSE_VERSION": "3110.6 (PAL,HSAIL)"}, 1),
        (MESA | {"POSE_WIDTHS": "64"}, 64),
        (MESA | {"POSE_WIDTHS": "64 32"}, 1),
        (MESA | {"POSE_WIDTHS": "64", "POSE_EXTENSIONS": ""}, 1),
    ],
)
def test_a_driver_gets_a_width_only_if_it_keeps_to_it(stoker, posing, answers, width):
    listed = stoker("devices", "--json", **posing | {"POSE_TYPE": "gpu"} | answers)
    (device,) = (
        it
        for it in json.loads(listed.stdout)["devices"]
        if it["backends"][0]["id"] == "opencl:gpu:0"
    )
    assert device["sub_group_size"] == width


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("Intel(R) FPGA Emulation Device", ["cpu", "accelerator"]),
        ("A real accelerator", ["accelerator", "cpu"]),
    ],
)
def test_an_emulator_never_outranks_a_cpu(run, posing, name, kinds):
    script = """import stoker
print(*(it[0].info.kind for it in stoker.survey().devices if it[0].info.kind != "gpu"))
print(stoker.Device.select("opencl").info.kind)"""
    settings = posing | {"POSE_TYPE": "accelerator", "POSE_NAME": name}
    listed, best = run(sys.executable, "-c", script, **settings).stdout.splitlines()
    assert list(dict.fromkeys(listed.split())) == kinds
    assert best in (kinds[0], "gpu")


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_the_header_and_the_nearest_search_at_each_width(run, posing, width):
    tests = "--gtest_filter=Tiles.*:*SubGroup*:*Atomic*:*Nearest*"
    kernels = ["env", "-C", ROOT / "tests/conformance/kernels"]
    printed = run("tests/conformance", tests, before=kernels, **posing | posing_gpu(width)).stdout
    assert "OK ] Conformance.BothShapesOfTheNearestSearchAreExact" in printed


@pytest.fixture(scope="module")
def on_a_cpu():
    from train_some import digests

    return list(digests("opencl:cpu", 3000))


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_the_trees_have_the_same_bytes_at_each_width(run, posing, on_a_cpu, width):
    trained = run(sys.executable, TRAIN, "opencl:gpu", 3000, **posing | posing_gpu(width))
    assert trained.stdout.split() == on_a_cpu


def test_the_trees_have_the_same_bytes_in_small_allocations(run, posing):
    """The bins are 1.1 MB, and the medians of the deepest tree have up to 255 times 2 KiB."""
    from train_some import digests

    small = posing | {"POSE_ONLY": "", "POSE_ALLOCATION_BYTES": 300_007}
    trained = run(sys.executable, TRAIN, "opencl:cpu", 70_000, **small)
    assert trained.stdout.split() == list(digests("opencl:cpu", 70_000))
