"""The ways to install other than the wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile

from conftest import ROOT

VERSION = re.search(r"project\(stoker VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


def test_pip_installs_a_git_url(build, tmp_path):
    """It takes the last commit, and not the files as they are."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    # The compiler's cache serves a clone that lies below the checkout, with its build at its top.
    with tempfile.TemporaryDirectory(dir=build) as clones:
        settings = {
            "TMPDIR": clones,
            "SKBUILD_BUILD_DIR": "build",
            "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
            "CMAKE_ARGS": f"-DSTOKER_WARNINGS_AS_ERRORS={os.environ.get('CI', 'OFF')}",
            "PYTHONPATH": "",
        }
        install = [tmp_path / "bin/pip", "install", "-q", f"git+{ROOT.as_uri()}"]
        subprocess.run(install, env=os.environ | settings, check=True)

    def bare(*command):
        return subprocess.check_output(command, cwd=tmp_path, env={"PATH": os.defpath}, text=True)

    assert json.loads(bare("bin/stoker", "devices", "--json"))["devices"]
    assert "predict" in bare("bin/stoker-boost", "--help")
    assert "--particle_diameter" in bare("bin/stoker-class2d", "--help")
    script = """import stoker.boost
queue = stoker.Queue()
print(queue.download(queue.upload([7]))[0], *open('/proc/self/maps'))"""
    printed = bare("bin/python", "-c", script)
    assert printed.startswith("7")
    assert f" {ROOT}/" not in printed


def test_the_debian_package_runs_and_names_what_it_needs(run, build, tmp_path):
    run(shutil.which("cpack"), "--config", build / "CPackConfig.cmake", "-B", "dist")
    (package,) = tmp_path.glob("dist/stoker_*.deb")
    depends = run(shutil.which("dpkg-deb"), "--field", package, "Depends").stdout
    assert [
        it for it in ("libfmt", "libhwloc", "libopencl", "libopenmpi") if it not in depends
    ] == []
    assert not re.search("cuda|nvidia|sycl", depends)
    run(shutil.which("apt-get"), "install", "--simulate", package)
    run(shutil.which("dpkg-deb"), "--extract", package, "root")
    assert json.loads(run(tmp_path / "root/usr/bin/stoker", "devices", "--json").stdout)["devices"]
    assert (tmp_path / "root/usr/lib/cmake/stoker/stoker-config.cmake").exists()
    assert (
        tmp_path / "root/usr/lib/stoker/relion/relion_refine"
    ).resolve().name == "stoker-class2d"


def test_an_install_takes_the_place_of_another_releases_library(run, build, tmp_path):
    folder = tmp_path / "a prefix/lib"
    folder.mkdir(parents=True)
    for name in ("libstoker.so.0", "libstoker.so.0.1", "libstoker_of_mine.so.1"):
        (folder / name).touch()
    run(shutil.which("cmake"), "--install", build, "--prefix", folder.parent)
    ours = f"libstoker.so.{VERSION.rpartition('.')[0]}"
    left = {it.name for it in folder.glob("libstoker*")}
    assert left == {"libstoker.so", ours, "libstoker_of_mine.so.1"}
    assert f"[{ours}]" in run(shutil.which("readelf"), "-d", folder.parent / "bin/stoker").stdout


def test_the_conda_recipe_has_the_projects_version():
    assert f"  version: {VERSION}\n" in (ROOT / "packaging/conda/recipe.yaml").read_text()
