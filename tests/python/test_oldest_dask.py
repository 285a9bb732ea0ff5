"""Runs some of the Dask tests again, on the oldest release that pyproject.toml allows."""

import os
import sys
import tomllib

import pytest
from conftest import ROOT, missing

TESTS = {
    "test_dask.py": [
        "test_a_worker_knows_its_place_outside_a_job",
        "test_a_function_runs_on_every_worker[3]",
        "test_a_local_cluster_stays_on_loopback",
        "test_a_failure_reaches_the_client_and_the_next_job_runs",
    ],
    "test_boost_dask.py": [
        "test_uneven_parts_give_one_process_s_model[opencl:cpu]",
        "test_frames_with_text_and_the_estimators",
    ],
}


@pytest.fixture
def python(run):
    folder = ROOT / "build/packages/oldest-dask"
    if not folder.exists():
        missing("the oldest Dask is not there; scripts/test installs it")
    path = os.pathsep.join([str(folder), os.environ["PYTHONPATH"]])
    return lambda *arguments: run(sys.executable, *arguments, PYTHONPATH=path).stdout


def test_it_is_the_release_that_pyproject_names(python):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (requirement,) = project["optional-dependencies"]["dask"]
    oldest = requirement.partition(">=")[2] + ".0"
    script = "import dask, distributed; print(dask.__version__, distributed.__version__)"
    assert python("-c", script).split() == [oldest, oldest]


def test_jobs_and_training_work_on_it(python, build):
    tests = [f"{ROOT}/tests/python/{file}::{test}" for file in TESTS for test in TESTS[file]]
    report = python("-m", "pytest", "-q", "-p", "no:cacheprovider", f"--build={build}", *tests)
    assert "8 passed" in report
