import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
pytest_plugins = ["class2d_fixtures"]


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=ROOT / "build")


def pytest_configure(config):
    """The package under test is the build's, in child processes too."""
    package = str(config.getoption("--build").resolve() / "python")
    sys.path.insert(0, package)
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [package, os.environ.get("PYTHONPATH")])
    )


def missing(reason):
    """Skips a test. Under CI=true only a GPU may be missing."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def shared_file(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        missing(f"there is no ../shared/{name}")
    return path


# Before a rank's command. NCCL lets ranks share a GPU if it takes them to be on different hosts.
OWN_HOST_ID = ["sh", "-c", 'NCCL_HOSTID=$$ exec "$@"', "sh"]


def mpirun(ranks):
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]


@pytest.fixture(scope="session")
def build(request):
    return request.config.getoption("--build").resolve()


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    os.environ["STOKER_CACHE_DIR"] = str(folder)
    return folder


@pytest.fixture
def run(build, tmp_path):
    """Runs a program of the build in the test's own folder, and checks its exit status."""

    def run_program(program, *arguments, status=0, before=(), **settings):
        environment = os.environ | settings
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


@pytest.fixture(scope="session")
def posing(build):
    """With these settings, Intel's CPU driver gives the answers in further POSE_ variables."""
    settings = {"OPENCL_LAYERS": str(build / "tests/posing_layer.so"), "POSE_ONLY": "Intel"}
    listed = subprocess.check_output(
        [build / "bin/stoker", "devices", "--json"],
        env=os.environ | settings | {"POSE_TYPE": "gpu", "POSE_NAME": "Posing"},
    )
    best = json.loads(listed)["devices"][0]
    if best["name"] != "Posing":
        if best["kind"] == "gpu":
            pytest.skip("a real GPU comes before the posing one")
        missing("this needs Intel's CPU driver, and an OpenCL loader that takes layers")
    return settings


def posing_gpu(width):
    """Small groups, and by turns either amount of local memory."""
    return {
        "STOKER_DEVICE": "opencl:gpu",
        "POSE_TYPE": "gpu",
        "POSE_NAME": "Posing",
        "POSE_WIDTHS": width,
        "POSE_GROUP": 256,
        "POSE_LOCAL_BYTES": 65536 if width in (8, 32) else 32768,
        "POSE_UNOPTIMISED": 1,
    }


@pytest.fixture(params=["mock", "cuda"])
def nccl(request, build, device_ids, tmp_path):
    """Settings with which `cuda` has NCCL: the stand-ins of host_cuda, or the real ones."""
    if request.param == "mock":
        folders = [f"{build}/tests/host-cuda", f"{build}/tests/host-cuda/nccl"]
        path = os.pathsep.join([*folders, os.environ.get("LD_LIBRARY_PATH", "")])
        return {"LD_LIBRARY_PATH": path, "TMPDIR": str(tmp_path)}
    if not any(name.startswith("cuda") for name in device_ids):
        pytest.skip("there is no cuda device")
    return {"NCCL_SOCKET_IFNAME": "lo"}


@pytest.fixture
def queue(device):
    import stoker

    return stoker.Queue(stoker.Device.select(device))


@pytest.fixture(scope="session")
def nvrtcs(build):
    """The folders of the oldest NVRTC that Stoker promises and of the newest, from scripts/test."""
    found = sorted(
        path.parent for path in build.glob("packages/nvrtc-*/nvidia/*/lib/libnvrtc.so.*")
    )
    if len(found) < 2:
        missing("NVRTC's wheels are not there; scripts/test installs them")
    return {"oldest": found[0], "newest": found[-1]}


@pytest.fixture(scope="session")
def toolkit_headers(build):
    if not (build / "lib/stoker/cuda.so").exists():
        missing("the CUDA toolkit is not installed")
    nvcc = re.search(
        r"CUDAToolkit_NVCC_EXECUTABLE:\w+=(.*)", (build / "CMakeCache.txt").read_text()
    )
    return Path(nvcc[1]).resolve().parents[1] / "include"


@pytest.fixture(scope="session")
def driver_functions(build, toolkit_headers):
    listed = subprocess.check_output(["nm", "-Du", build / "lib/stoker/cuda.so"], text=True)
    return re.findall(r"U (cu[A-Z]\w+)", listed)


@pytest.fixture(scope="session")
def mock_driver(tmp_path_factory, toolkit_headers, driver_functions):
    folder = tmp_path_factory.mktemp("driver")
    (folder / "rest.c").write_text(
        "".join(f"__attribute__((weak)) int {it}() {{ return 0; }}\n" for it in driver_functions)
    )
    sources = [Path(__file__).with_name("mock_nvidia.c"), folder / "rest.c"]
    library = folder / "libcuda.so.1"
    flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-idirafter", toolkit_headers]
    subprocess.run(["cc", *flags, *sources, "-o", library], check=True)
    return library


@pytest.fixture
def gpu_compilers(build, nvrtcs, monkeypatch):
    """Lets `stoker check` find the newest NVRTC and the ocloc that scripts/test unpacks."""
    monkeypatch.setenv("STOKER_NVRTC_DIR", str(nvrtcs["newest"]))
    for library in build.glob("packages/usr/lib/*/libocloc.so*"):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent), prepend=os.pathsep)
        monkeypatch.setenv("PATH", str(build / "packages/usr/bin"), prepend=os.pathsep)
    if not shutil.which("ocloc"):
        missing("ocloc is not there; scripts/test fetches it")
    if not shutil.which("clang-15"):
        missing("Clang 15 and ROCm's libraries are not there; on Debian scripts/test installs them")


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    # Given both paths, Selenium downloads nothing.
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        missing("Chromium and its driver are not installed")
    options.binary_location = program
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,900"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


@pytest.fixture
def profiler(run, build, tmp_path, monkeypatch):
    from profiler import Profiler

    monkeypatch.setenv("PLAIN_PLATFORM", "Portable")
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    return Profiler(run, build, tmp_path)


@pytest.fixture(params=["Portable", "Intel", "NVIDIA"])
def opencl_driver(request, profiler, device_ids, monkeypatch):
    """The platform on which the profiler's plain programs run."""
    if request.param == "Intel" and not any(it.startswith("sycl") for it in device_ids):
        missing("Intel's CPU driver comes with DPC++")
    if request.param == "NVIDIA" and not {"cuda:0", "opencl:gpu:0"} <= set(device_ids):
        pytest.skip("there is no NVIDIA GPU with OpenCL")
    monkeypatch.setenv("PLAIN_PLATFORM", request.param)
    return request.param
