import json
import os
import subprocess
import sys
import zipfile

from conftest import ROOT


def test_a_wheel_works_outside_the_checkout_with_no_variable_set(build, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    # With the main build's flags, the compiler's cache has all of it.
    cache = (build / "CMakeCache.txt").read_text().splitlines()
    same = ("CMAKE_CXX_COMPILER:", "CMAKE_CXX_COMPILER_LAUNCHER:", "STOKER_WARNINGS_AS_ERRORS:")
    flags = " ".join(f"-D{line}" for line in cache if line.startswith(same))
    subprocess.run(
        [*pip, "wheel", ROOT, "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path],
        env=os.environ | {"CMAKE_ARGS": flags, "SKBUILD_BUILD_DIR": str(build / "wheel")},
        check=True,
    )
    (wheel,) = tmp_path.glob("*.whl")
    typing = {"stoker/_core.pyi", "stoker/boost/_trees.pyi", "stoker/py.typed"}
    assert typing <= set(zipfile.ZipFile(wheel).namelist())

    def bare(*command):
        return subprocess.check_output(command, cwd=tmp_path, env={"PATH": os.defpath}, text=True)

    bare(sys.executable, "-m", "venv", "--without-pip", "venv")
    subprocess.run(
        [*pip, "--python", tmp_path / "venv/bin/python", "install", "--ignore-installed", wheel],
        check=True,
    )
    listed = json.loads(bare("venv/bin/stoker", "devices", "--json"))
    assert listed["devices"]
    assert "allreduce" in bare("venv/bin/stoker", "bench", "--help")
    assert "predict" in bare("venv/bin/stoker-boost", "--help")
    assert all("setvars.sh" in it["remedy"] for it in listed["missing"] if it["backend"] == "sycl")
    script = """import stoker.boost
queue = stoker.Queue()
print(queue.download(queue.upload([7]))[0], *open('/proc/self/maps'))"""
    printed = bare("venv/bin/python", "-c", script)
    assert printed.startswith("7")
    assert str(ROOT) not in printed
