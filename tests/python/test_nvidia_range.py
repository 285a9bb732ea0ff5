"""The real CUDA plug-in and real NVRTCs, beside GPUs and drivers of other ages."""

import json
import os
import re
import shutil

import pytest

OLDEST_DRIVER = 12040


@pytest.fixture
def build_on(stoker, mock_driver, tmp_path):
    """Builds a kernel on the mock GPU. Gives the result, Stoker's notices and the mock's lines."""
    (tmp_path / "k.cl").write_text("kernel void k(global float4* v) { v->x = sin(v->y); }")

    def build_kernel(architecture, driver, *, device="cuda", path=(), **settings):
        folders = [mock_driver.parent, *path, os.environ.get("LD_LIBRARY_PATH", "")]
        done = stoker(
            *("build", "k.cl", "--json"),
            STOKER_DEVICE=device,
            STOKER_CACHE_DIR=tmp_path / "cache",
            MOCK_ARCHITECTURE=architecture,
            MOCK_DRIVER=driver,
            CUDA_CACHE_DISABLE=1,
            LD_LIBRARY_PATH=os.pathsep.join(map(str, folders)),
            **settings,
        )
        lines = [re.findall(f"^{it}: (.*)", done.stderr, re.M) for it in ("stoker", "mock")]
        return done, *lines

    return build_kernel


def test_the_plug_in_calls_only_what_the_oldest_driver_has(toolkit_headers, driver_functions):
    """The header has a type for each version of a function, named for the release that added it."""
    types = (toolkit_headers / "cudaTypedefs.h").read_text()
    assert len(driver_functions) > 30
    for symbol in driver_functions:
        name, _, version = symbol.partition("_v")
        releases = sorted({int(it) for it in re.findall(rf"PFN_{name}_v(\d+)\)", types)})
        assert releases[int(version or 1) - 1] <= OLDEST_DRIVER, symbol


def test_the_cache_knows_each_nvrtc_without_loading_it(build_on, nvrtcs):
    for folder, major in ((nvrtcs["oldest"], 12), (nvrtcs["newest"], 13)):
        _, notices, cold = build_on(90, 13000, STOKER_NVRTC_DIR=folder)
        assert notices == []
        assert cold == ["loads machine code", f"in the process is libnvrtc.so.{major}"]
    for folder in nvrtcs.values():
        assert build_on(90, 13000, STOKER_NVRTC_DIR=folder)[2] == ["loads machine code"]


def test_a_gpu_newer_than_nvrtc_gets_ptx(build_on, nvrtcs):
    for expected_hits in (0, 1):
        done, (notice,), loaded = build_on(120, 13000, STOKER_NVRTC_DIR=nvrtcs["oldest"])
        assert json.loads(done.stdout)["cache_hits"] == expected_hits
        assert "NVRTC 12.4 does not know sm_120" in notice
        assert loaded[0] == "loads PTX for sm_90"
    _, (error,), _ = build_on(
        120, 13000, STOKER_NVRTC_DIR=nvrtcs["oldest"], STOKER_FALLBACK="error", status=1
    )
    assert "STOKER_FALLBACK=error forbids" in error


@pytest.mark.parametrize(
    ("architecture", "driver", "cause"),
    [(70, 13000, "no longer compiles for sm_70"), (80, 12040, "too new for the driver")],
    ids=["V100", "old driver"],
)
class TestWhereNvrtc13CannotServe:
    def test_another_nvrtc_is_used(self, build_on, nvrtcs, tmp_path, architecture, driver, cause):
        both = tmp_path / "both"
        both.mkdir()
        for folder in nvrtcs.values():
            for library in folder.glob("libnvrtc*"):
                (both / library.name).symlink_to(library)
        _, notices, loaded = build_on(architecture, driver, STOKER_NVRTC_DIR=both)
        assert loaded == ["loads machine code", "in the process is libnvrtc.so.12"]
        assert [cause in it and "NVRTC 12.4 is used" in it for it in notices] == [True]

    def test_opencl_is_used(self, build_on, nvrtcs, mock_driver, architecture, driver, cause):
        done, (notice,), _ = build_on(
            architecture,
            driver,
            device="auto",
            STOKER_NVRTC_DIR=nvrtcs["newest"],
            LD_PRELOAD=mock_driver,
            OCL_ICD_VENDORS="/etc/OpenCL/vendors/pocl.icd",
            CUDA_VISIBLE_DEVICES=0,
        )
        assert json.loads(done.stdout)["device"] == "opencl:gpu:0"
        assert cause in notice

    def test_the_error_names_the_package(self, build_on, nvrtcs, architecture, driver, cause):
        done, *_ = build_on(architecture, driver, STOKER_NVRTC_DIR=nvrtcs["newest"], status=1)
        assert cause in done.stderr
        assert "nvidia-cuda-nvrtc-cu12" in done.stderr


def test_an_nvrtc_on_the_loaders_path_is_found(build_on, nvrtcs):
    _, _, loaded = build_on(70, 12040, path=[nvrtcs["oldest"]])
    assert loaded == ["loads machine code", "in the process is libnvrtc.so.12"]


def test_nothing_is_stored_under_the_wrong_release(build_on, nvrtcs, tmp_path):
    folder = tmp_path / "mixed"
    folder.mkdir()
    shutil.copy(nvrtcs["oldest"] / "libnvrtc.so.12", folder)
    (folder / "libnvrtc-builtins.so.12.6").touch()
    done, *_ = build_on(80, 13000, STOKER_NVRTC_DIR=folder, status=1)
    assert "is NVRTC 12.4, but the files in its folder are named for 12.6" in done.stderr
