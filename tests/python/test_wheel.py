"""The wheel of scripts/wheel works outside the checkout, with only what pip installs beside it."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import mrcfile
import pytest
from class2d_samples import images, star
from conftest import ROOT, missing
from manual_pages import blocks_of

# What every Linux has, by the manylinux standard.
SYSTEM = re.compile(r"(lib(c|m|dl|rt|z|pthread|gcc_s|stdc\+\+)|ld-linux-x86-64)\.so")
# All that a plug-in may need from elsewhere. The benchmarks' peers are left out.
OUTSIDE = {
    "cuda": {"libcuda"},
    "sycl": {"libsycl"},
    "mpi": {"libmpi"},
    "parquet": {"libarrow", "libparquet"},
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([ROOT / "scripts/wheel", folder], env=without_the_build(), check=True)
    (built,) = folder.iterdir()
    return built


def without_the_build():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


class Environment:
    """A new one, whose commands see no compiler, no variable and none of the system's drivers."""

    def __init__(self, python, folder):
        self.folder, self.prefix = folder, folder / "venv"
        subprocess.run([python, "-m", "venv", self.prefix], check=True)
        (folder / "no-drivers").mkdir()

    def install(self, *requirements):
        subprocess.run(
            [self.prefix / "bin/pip", "install", "-q", *requirements],
            env=without_the_build(),
            check=True,
        )

    def run(self, *command, status=0, **settings):
        usual = {
            "PATH": str(self.prefix / "bin"),
            "HOME": self.folder,
            "OCL_ICD_VENDORS": self.folder / "no-drivers",
        }
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=usual | settings,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout if status == 0 else done.stderr

    def write(self, page):
        for block in filter(lambda it: it.title, blocks_of(ROOT / "docs" / page)):
            (self.folder / block.title).write_text(block.text)

    def folder_of(self, what):
        return self.run("python", "-m", "stoker", f"--{what}-dir").strip()


def tools():
    return max(ROOT.glob("build-wheel/tools-*/bin"))


@pytest.fixture(scope="module")
def on_cpu(wheel, tmp_path_factory):
    environment = Environment(tools() / "python", tmp_path_factory.mktemp("cpu"))
    environment.install(f"{wheel}[cpu]")
    return environment


def test_it_is_a_small_manylinux_wheel_with_stubs_and_notices(wheel):
    assert "manylinux" in wheel.name
    assert wheel.stat().st_size < 25e6
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {"stoker/_core.pyi", "stoker/boost/_trees.pyi", "stoker/py.typed"} <= names
    assert "stoker/third-party-notices/libhwloc.txt" in names


def test_it_carries_only_permissive_libraries_and_needs_only_drivers(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    carried = {it.name for it in (tmp_path / "stoker.libs").iterdir()}
    assert {it.split("-")[0] for it in carried} == {
        "libfmt",
        "libxxhash",
        "libclblast",
        "libOpenCL",
    }
    # CUDA's loader, which has no layers, must not have been taken for the system's.
    assert b"OPENCL_LAYERS" in next(tmp_path.glob("stoker.libs/libOpenCL*")).read_bytes()
    binaries = [
        it for it in tmp_path.rglob("*") if it.is_file() and it.read_bytes()[:4] == b"\x7fELF"
    ]
    assert len(binaries) > 10
    (library,) = tmp_path.glob("stoker/lib/libstoker.so.*")
    for binary in (it for it in binaries if not it.name.startswith("bench-")):
        dynamic = subprocess.check_output(["readelf", "-d", binary], text=True)
        needed = set(re.findall(r"Shared library: \[(.*)\]", dynamic)) - carried - {library.name}
        outside = {it.split(".")[0] for it in needed if not SYSTEM.match(it)}
        assert outside <= OUTSIDE.get(binary.stem, set()), binary
        assert not re.search(rf"[\[:]{ROOT}/", dynamic)


def test_without_a_device_the_error_names_the_extras_unless_conda_installed_it(wheel, tmp_path):
    environment = Environment(tools() / "python", tmp_path)
    environment.install(wheel)

    def error():
        script = "import stoker; stoker.Queue()"
        return environment.run("python", "-c", script, status=1, CUDA_VISIBLE_DEVICES="")

    from_pip = error()
    assert "extra [cpu]" in from_pip
    assert "extra [cuda]" in from_pip or "was not built" in from_pip
    (installer,) = environment.prefix.glob("lib/*/site-packages/stoker-*.dist-info/INSTALLER")
    installer.write_text("conda\n")
    from_conda = error()
    assert "pocl" in from_conda
    assert "extra [" not in from_conda


def test_the_tutorial_runs_on_the_cpu_extra(on_cpu):
    on_cpu.write("tutorial-python.md")
    assert (
        on_cpu.run("python", "first.py", STOKER_DEVICE="cpu")
        == "After a year the mean price is 105\n"
    )
    assert "worth 5.83" in on_cpu.run("stoker", "profile", "--", "python", "option.py")
    script = """import numpy as np, stoker
queue = stoker.Queue(stoker.Device.select("cpu"))
x = queue.upload(np.ones((4, 4), "f4"))
spectrum = stoker.fft.fft2(queue, stoker.matmul(queue, x, x))
print(np.asarray(spectrum)[0, 0], *open("/proc/self/maps"))"""
    printed = on_cpu.run("python", "-c", script)
    assert printed.startswith("(64+0j)")
    assert not re.search(f"{ROOT}/build/|pocl|/usr/lib/.*/lib(fmt|hwloc|OpenCL|xxhash)", printed)
    listed = json.loads(on_cpu.run("stoker", "devices", "--json"))
    for sycl in (it for it in listed["missing"] if it["backend"] == "sycl"):
        remedy = "install DPC++" if "not built" in sycl["reason"] else "setvars.sh"
        assert remedy in sycl["remedy"]
    assert json.loads(on_cpu.run("stoker", "bench", "stream", "--size=1MiB", "--json"))["results"]


def test_ranks_meet_through_its_own_gloo(on_cpu):
    script = """import concurrent.futures, numpy as np, stoker
table = {}
def add(rank):
    ranks = stoker.Communicator.meet(rank, 2, table.__setitem__, table.get)
    return ranks.all_reduce(np.array([rank + 1]))[0]
print(*concurrent.futures.ThreadPoolExecutor(2).map(add, range(2)))"""
    assert on_cpu.run("python", "-c", script) == "3 3\n"


def test_both_programs_and_the_wrappers_run(on_cpu):
    (on_cpu.folder / "a.csv").write_text("x,y\n" + "1,0\n2,10\n" * 20)
    on_cpu.run("stoker-boost", "train", "a.csv", "--target", "y", "--model", "m.json")
    predicted = [
        round(float(it)) for it in on_cpu.run("stoker-boost", "predict", "m.json", "a.csv").split()
    ]
    assert predicted == [0, 10] * 20

    mrcfile.write(on_cpu.folder / "a.mrcs", images())
    (on_cpu.folder / "a.star").write_text(star())
    flags = ["--i", "a.star", "--K", "2", "--iter", "1", "--zero_mask", "--random_seed", "1"]
    on_cpu.run("stoker-class2d", *flags, "--o", "own")
    # A wrapper must not take itself for RELION, whose jobs it would pass on for ever.
    relion = on_cpu.folder / "relion/relion_refine"
    relion.parent.mkdir()
    relion.write_text("#!/bin/sh\necho the real one\n")
    relion.chmod(0o755)
    path = os.pathsep.join([on_cpu.folder_of("relion"), str(relion.parent), os.defpath])
    on_cpu.run("relion_refine", *flags, "--o", "wrapped", PATH=path)
    own, wrapped = (
        mrcfile.read(on_cpu.folder / f"{it}_it001_classes.mrcs") for it in ("own", "wrapped")
    )
    assert own.any()
    assert (own == wrapped).all()
    assert on_cpu.run("relion_refine", "--auto_refine", PATH=path) == "the real one\n"


def test_a_cpp_project_builds_on_it(on_cpu):
    shutil.copytree(ROOT / "examples/pi", on_cpu.folder / "pi")
    on_cpu.run(
        "cmake",
        "-S",
        "pi",
        "-B",
        "out",
        "-G",
        "Ninja",
        f"-Dstoker_DIR={on_cpu.folder_of('cmake')}",
        PATH=os.defpath,
    )
    on_cpu.run("cmake", "--build", "out", PATH=os.defpath)
    assert on_cpu.run("out/pi") == "pi is about 3.1414371\n"
    include = on_cpu.folder_of("include")
    library = [f"-L{include}/../lib", f"-Wl,-rpath,{include}/../lib", "-lstoker"]
    on_cpu.run(
        "c++",
        "-std=c++20",
        ROOT / "examples/hello/hello.cpp",
        f"-I{include}",
        *library,
        PATH=os.defpath,
    )
    on_cpu.run("./a.out")


def test_it_serves_a_later_python(wheel, tmp_path):
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if not conda:
        missing("another Python comes through micromamba, mamba or conda")
    assert "cp312-abi3" in wheel.name
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run(
        [conda, "create", "-qy", "-p", tmp_path / "python", *channel, "python=3.14"], check=True
    )
    environment = Environment(tmp_path / "python/bin/python", tmp_path)
    environment.install(wheel)
    script = """import stoker.boost as xgb
print(xgb.train({}, xgb.DMatrix([[1], [2]], [3, 3])).inplace_predict([[1]]))"""
    # This one takes the system's PoCL, which needs a linker on the path.
    pocl = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "PATH": os.defpath}
    assert environment.run(environment.prefix / "bin/python", "-c", script, **pocl) == "[3.]\n"


@pytest.mark.usefixtures("toolkit_headers")
def test_the_cuda_extra_compiles_with_its_own_headers(wheel, tmp_path, device_ids):
    environment = Environment(tools() / "python", tmp_path)
    environment.install(f"{wheel}[cuda]")
    (nvidia,) = environment.prefix.glob("lib/*/site-packages/nvidia")
    (tmp_path / "half.cu").write_text("""#include <cuda_fp16.h>
#include <cuda/std/type_traits>
__global__ void twice(__half* v) { *v += *v; }""")
    nvrtc = {"STOKER_NVRTC_DIR": nvidia / "cu13/lib"}
    assert "builds for" in environment.run(
        "stoker", "check", "half.cu", "--target", "cuda", **nvrtc
    )
    for library in ("cu13/lib/libcublas.so.13", "cu13/lib/libcufft.so.12", "nccl/lib/libnccl.so.2"):
        environment.run("python", "-c", f"import ctypes; ctypes.CDLL('{nvidia / library}')")
    if "cuda:0" not in device_ids:
        pytest.skip("there is no cuda device, so the extra has only compiled and loaded")
    environment.write("tutorial-python.md")
    assert "worth 5.83" in environment.run("python", "option.py", STOKER_DEVICE="cuda", **nvrtc)
