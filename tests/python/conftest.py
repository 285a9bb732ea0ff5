import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=ROOT / "build")


def missing(reason):
    """Skips a test. Under CI=true only a GPU may be missing."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def build(request):
    return request.config.getoption("--build").resolve()


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def run(build, shared_cache, tmp_path):
    """Runs a program of the build in the test's own folder, and checks its exit status."""

    def run_program(program, *arguments, status=0, before=(), **settings):
        environment = os.environ | {"STOKER_CACHE_DIR": shared_cache} | settings
        result = subprocess.run(
            [*before, build / program, *map(str, arguments)],
            cwd=tmp_path,
            env={name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run_program


@pytest.fixture
def stoker(run):
    return lambda *arguments, **options: run("bin/stoker", *arguments, **options)


@pytest.fixture(scope="session")
def device_ids(build):
    listed = subprocess.check_output([build / "bin/stoker", "devices", "--json"])
    return [route["id"] for device in json.loads(listed)["devices"] for route in device["backends"]]


@pytest.fixture(params=["opencl:cpu", "sycl", "cuda", "opencl:gpu"])
def device(request, device_ids):
    if not any(name.startswith(request.param) for name in device_ids):
        needs_gpu = request.param in ("cuda", "opencl:gpu")
        (pytest.skip if needs_gpu else missing)(f"there is no {request.param} device")
    return request.param
