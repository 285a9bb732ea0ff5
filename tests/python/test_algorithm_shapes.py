"""The algorithms' kernels as other devices run them. Each must give the same bits."""

import os
import re
import sys
from pathlib import Path

import pytest
from conftest import posing_gpu


@pytest.fixture
def passes(run, build):
    def run_tests(device, *, only="test", **settings):
        tests = Path(__file__).with_name("test_algorithms.py")
        arguments = ["-m", "pytest", "-qx", "-p", "no:cacheprovider", f"--build={build}", tests]
        printed = run(sys.executable, *arguments, "-k", f"{device} and ({only})", **settings).stdout
        assert re.search(r"^\d+ passed, \d+ deselected in", printed, re.MULTILINE), printed

    return run_tests


def test_in_one_pass_with_sub_groups_of_32(passes, posing):
    """As on NVIDIA's GPUs. A CPU's threads do keep running while another waits."""
    passes("opencl:gpu", STOKER_GROUPS_MAY_WAIT=1, **posing | posing_gpu(32))


@pytest.mark.parametrize("width", [8, 16, 64])
def test_in_two_passes_at_other_widths(passes, posing, width):
    only = "float_sum or alone or float_scan or run_lengths or values_move"
    passes("opencl:gpu", only=only, **posing | posing_gpu(width))


def test_through_the_cuda_translation(passes, build):
    path = [str(build / "tests/host-cuda"), os.environ.get("LD_LIBRARY_PATH")]
    passes("cuda", LD_LIBRARY_PATH=os.pathsep.join(filter(None, path)))


def test_on_a_driver_that_cuts_loops_short(passes):
    rusticl = {"RUSTICL_ENABLE": "llvmpipe", "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/rusticl.icd"}
    passes("opencl:cpu", **rusticl)
