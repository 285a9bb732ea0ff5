"""The algorithms' kernels as other devices run them. Each must give the same bits."""

import json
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
    passes("opencl:gpu", STOKER_GROUPS_MAY_WAIT=1, **posing | posing_gpu(32) | {"POSE_GROUP": 1024})


@pytest.mark.parametrize("width", [8, 16, 64])
def test_in_two_passes_at_other_widths(passes, posing, width):
    only = "float_sum or alone or float_scan or run_lengths or values_move"
    passes("opencl:gpu", only=only, **posing | posing_gpu(width))


def test_through_the_cuda_translation(passes, build):
    path = [str(build / "tests/host-cuda"), os.environ.get("LD_LIBRARY_PATH")]
    passes("cuda", LD_LIBRARY_PATH=os.pathsep.join(filter(None, path)))


def test_a_driver_that_runs_loops_wrongly_is_refused(run):
    rusticl = {"RUSTICL_ENABLE": "llvmpipe", "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/rusticl.icd"}
    script = "import stoker; q = stoker.Queue(); stoker.sum(q, q.upload([1.0]).view('i4'))"
    failed = run(sys.executable, "-c", script, status=1, STOKER_DEVICE="opencl:cpu", **rusticl)
    assert "sum: the driver of opencl:cpu:0 runs loops wrongly" in failed.stderr


TUNED = """import numpy as np, stoker
queue = stoker.Queue()
x = queue.upload(np.random.default_rng(1).standard_normal(2**20 + 5, np.float32))
keys = stoker.transform(queue, "x * 30", x=x, dtype=np.int8)
for work in (
    lambda: stoker.sum(queue, x),
    lambda: stoker.inclusive_scan(queue, x),
    lambda: stoker.select(queue, x, "x > 0", out=stoker.fill(queue, spare, 0))[0],
    lambda: stoker.histogram(queue, x, 100, (-3, 3)),
    lambda: stoker.argsort(queue, keys, dtype=np.int32),
):
    spare, results = queue.allocate(x.size, x.dtype), set()
    for _ in range(32):
        results.add(queue.download(work()).tobytes())
        stoker.finish_builds()
    assert len(results) == 1
"""


@pytest.mark.parametrize("shape", ["serial", "wide"])
def test_the_tuner_tries_each_choice_and_none_changes_a_bit(run, posing, tmp_path, shape):
    wide = posing | posing_gpu(32) | {"STOKER_GROUPS_MAY_WAIT": 1}
    settings = {"STOKER_CACHE_DIR": tmp_path} | (wide if shape == "wide" else {})

    def stored():
        run(sys.executable, "-c", TUNED, **settings)
        results = [
            json.loads(it.read_text())["results"][0] for it in tmp_path.glob("tuning/*.json")
        ]
        return {it["key"]["name"]: it for it in results if it["key"]["kind"] == "algorithm"}

    first = stored()
    for name in ("sum", "inclusive_scan", "select", "histogram", "argsort"):
        assert len(first[name]["trials"]) >= 3
    if shape == "serial":
        assert stored() == first
