"""The CUDA translation gives PoCL's values: on the host always, and on a GPU if there is one."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import built_in_edges
import numpy as np
import pytest
import random_programs

# For a longer search, set STOKER_TEST_SEEDS to a range such as 100:400.
SEEDS = range(*map(int, os.environ.get("STOKER_TEST_SEEDS", "0:6").split(":")))


@pytest.fixture(params=["host", "gpu"])
def on_both(request, build, device_ids, tmp_path):
    """Runs a job of run_kernels.py, and gives each result from CUDA beside PoCL's."""
    if request.param == "gpu" and "cuda:0" not in device_ids:
        pytest.skip("there is no cuda device")
    libraries = os.environ.get("LD_LIBRARY_PATH", "")
    if request.param == "host":
        libraries = f"{build}/tests/host-cuda:{libraries}"

    def results(job, **settings):
        (tmp_path / "job").write_bytes(pickle.dumps(job))
        script = Path(__file__).with_name("run_kernels.py")
        command = [sys.executable, script, tmp_path / "job", tmp_path / "results"]
        subprocess.run(command, env=os.environ | settings, check=True)
        return pickle.loads((tmp_path / "results").read_bytes())

    return lambda job: zip(
        results(job, STOKER_DEVICE="cuda", LD_LIBRARY_PATH=libraries),
        results(job, STOKER_DEVICE="opencl:cpu", OCL_ICD_VENDORS="/etc/OpenCL/vendors/pocl.icd"),
        strict=True,
    )


@pytest.mark.parametrize(
    "program", [random_programs.expressions_program, random_programs.records_program]
)
def test_random_programs(on_both, program):
    inputs = np.array(random_programs.INPUTS, np.int64)
    job = [(program(seed), "test", 1, inputs, random_programs.WORDS) for seed in SEEDS]
    faults = []
    for seed, (got, expected) in zip(SEEDS, on_both(job), strict=True):
        words = int(expected[0]) + 1
        assert 100 < words < random_programs.WORDS // 2
        if len(wrong := np.flatnonzero(got[:words] != expected[:words])):
            at = wrong[-1] if len(wrong) == 1 or wrong[0] else wrong[1]
            faults.append(f"seed {seed}, word {at}: {got[at]:#x}, not {expected[at]:#x}")
    assert faults == []


def agree(got, expected, ulps):
    if got.dtype.kind != "f":
        return got == expected
    # Each may be off by that much. Zeros and infinities are exact, with their signs.
    with np.errstate(all="ignore"):
        room = 2 * ulps * np.spacing(np.minimum(np.abs(got), np.abs(expected)))
        is_near = (got == expected) | (np.abs(got - expected) <= room)
    return (is_near & (np.signbit(got) == np.signbit(expected))) | (
        np.isnan(got) & np.isnan(expected)
    )


@pytest.mark.parametrize("width", ["", "3"])
def test_built_ins_at_their_edges(on_both, width):
    cases = [(name, *built_in_edges.job(name, width)) for name in built_in_edges.DTYPES]
    job = [
        (source, "test", len(rows), rows, len(rows) * len(calls))
        for _, source, calls, rows in cases
    ]
    faults = []
    for (name, _, calls, rows), results in zip(cases, on_both(job), strict=True):
        for column, call in enumerate(calls):
            dtype = np.dtype(built_in_edges.DTYPES[call.result])
            got, expected = (
                it.view(dtype).reshape(len(rows), len(calls), -1)[:, column, 0] for it in results
            )
            expected = built_in_edges.by_the_standard(call.text, rows[:, 0], expected)
            for at in np.flatnonzero(~agree(got, expected, call.ulps))[:3]:
                case = f"{name}: {call.text} of {rows[at]}, item {at}"
                faults.append(f"{case}: {got[at]}, not {expected[at]}")
    assert not faults, "\n".join(faults)
