import contextlib
import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import ROOT, missing


@pytest.fixture
def files(tmp_path):
    names = [f"k{number}.cl" for number in range(4)]
    for number, name in enumerate(names):
        (tmp_path / name).write_text(f"kernel void k(global int* v) {{ *v = {number}; }}\n")
    return names


@pytest.fixture
def counts(stoker, tmp_path):
    def build(*arguments, **options):
        options.setdefault("STOKER_CACHE_DIR", tmp_path / "new/cache")
        report = json.loads(stoker("build", *arguments, "--json", **options).stdout)
        assert report["seconds"] > 0
        return report["programs"], report["cache_hits"], report["failed"]

    return build


def test_only_what_changed_is_built_again(counts, files, tmp_path, device):
    assert counts(*files, "--device", device) == (4, 0, 0)
    (tmp_path / files[1]).write_text("kernel void edited() {}")
    assert counts(*files, "--device", device, "--jobs", 1) == (4, 3, 0)
    assert counts(files[0], "--device", device, "-D", "X=1") == (1, 0, 0)


def test_each_failure_is_reported_alone(stoker, files, tmp_path):
    (tmp_path / files[2]).write_text("\nkernel void k() { oops; }")
    result = stoker("build", *files, "absent.cl", "--json", status=1)
    assert [failure["file"] for failure in json.loads(result.stdout)["failures"]] == [
        "absent.cl",
        files[2],
    ]
    assert "k2.cl:2" in result.stderr


def test_damage_is_rebuilt(counts, files, tmp_path):
    counts(files[0])
    for suffix in ("binary", "entry"):
        for path in tmp_path.glob(f"new/cache/builds/*.{suffix}"):
            path.write_bytes(path.read_bytes()[:-9])
        assert counts(files[0]) == (1, 0, 0)
    assert counts(files[0]) == (1, 1, 0)


def test_64_processes_that_start_together_compile_each_source_once(counts, files):
    with ThreadPoolExecutor(64) as pool:
        results = list(pool.map(lambda _: counts(*files, "--device", "opencl:cpu"), range(64)))
    assert sum(programs - hits for programs, hits, _ in results) == len(files)


@pytest.fixture
def many_files(tmp_path):
    """Enough work for worker processes."""
    for number in range(4):
        steps = "".join(f"x = x * {2 * step + 3} + {number};" for step in range(300))
        (tmp_path / f"m{number}.cl").write_text(
            f"kernel void k(global uint* v) {{ uint x = *v; {steps} *v = x; }}"
            "kernel void other(global uint* v) { *v = 1; }"
        )
    return sorted(tmp_path.glob("m?.cl"))


def start_build(build, tmp_path, *arguments):
    environment = os.environ | {"STOKER_CACHE_DIR": str(tmp_path / "new/cache")}
    environment["POCL_CACHE_DIR"] = str(tmp_path / "pocl")
    return subprocess.Popen([build / "bin/stoker", "build", *arguments], env=environment)


def first_worker(process):
    while process.poll() is None:
        with contextlib.suppress(OSError):
            for task in Path(f"/proc/{process.pid}/task").iterdir():
                for child in (task / "children").read_text().split():
                    if Path(f"/proc/{child}/comm").read_text() == "build-worker\n":
                        return int(child)
        time.sleep(0.002)
    return pytest.fail("no worker process started")


def test_a_killed_worker_costs_only_time(counts, many_files, build, tmp_path, device):
    if device == "cuda":
        pytest.skip("NVRTC builds on threads")
    arguments = [*many_files, "--device", device, "--jobs", "2"]
    builder = start_build(build, tmp_path, *arguments)
    worker = first_worker(builder)
    time.sleep(0.1)
    with contextlib.suppress(ProcessLookupError):
        os.kill(worker, signal.SIGKILL)
    assert builder.wait(120) == 0
    assert counts(*arguments) == (4, 4, 0)


def test_a_process_killed_in_mid_build_holds_nobody_up(counts, many_files, build, tmp_path):
    builder = start_build(build, tmp_path, *many_files, "--device", "opencl:cpu", "--jobs", "2")
    first_worker(builder)
    builder.kill()
    builder.wait()
    start = time.monotonic()
    assert counts(*many_files, "--device", "opencl:cpu") == (4, 0, 0)
    assert time.monotonic() - start < 100, "it waited out the dead process's claims"


def test_a_full_disk_costs_only_time(counts, files, tmp_path):
    (tmp_path / "full").mkdir()
    mount = 'mount -t tmpfs -o size=4k none full && echo > full/all && exec "$@"'
    before = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*before, "true"], cwd=tmp_path, check=False).returncode != 0:
        pytest.skip("this user may not mount a small file system")
    assert counts(files[0], before=before, STOKER_CACHE_DIR="full") == (1, 0, 0)


def test_a_claim_holds_others_back_only_while_its_process_lives(counts, files, tmp_path, build):
    counts(files[0])
    environment = os.environ | {"STOKER_CACHE_DIR": str(tmp_path / "new/cache")}
    with (tmp_path / "new/cache/builds/claims").open("w") as claims:
        fcntl.lockf(claims, fcntl.LOCK_EX)
        waiter = subprocess.Popen(
            [build / "bin/stoker", "build", files[1]], cwd=tmp_path, env=environment
        )
        time.sleep(2)
        assert waiter.poll() is None
    # Closing the file is all that the kernel does for a killed process.
    assert waiter.wait(60) == 0


def test_a_cache_that_cannot_be_written_costs_only_time(counts, files, tmp_path):
    assert counts(files[0], STOKER_CACHE_DIR="/proc/no/cache") == (1, 0, 0)
    counts(files[0])
    folder = tmp_path / "new/cache/builds"
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o500)
    # Root could write there anyway.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    for _ in range(2):
        assert counts(*files[:2], before=unprivileged) == (2, 1, 0)
    folder.chmod(0o700)


def test_cache_commands_remove_only_builds(stoker, counts, files, tmp_path):
    def cache(*arguments):
        return json.loads(
            stoker("cache", *arguments, "--json", STOKER_CACHE_DIR="new/cache").stdout
        )

    counts(*files)
    (tmp_path / "new/cache/tuning.json").write_text("kept")
    full = cache("info")
    assert full["programs"] == 4
    assert cache("prune") == full
    assert cache("prune", "--size", full["bytes"] - 1)["bytes"] < full["bytes"]
    assert cache("clear")["bytes"] == 0
    assert (tmp_path / "new/cache/tuning.json").read_text() == "kept"


@pytest.fixture
def translate(run, build):
    if not (build / "tests/translate_for_cuda").exists():
        missing("the CUDA toolkit is not installed")
    return lambda *arguments: run("tests/translate_for_cuda", *arguments).stdout


@pytest.mark.parametrize("architecture", [75, 90])
def test_sources_compile_together_for_cuda(translate, architecture):
    kernels = sorted(ROOT.glob("tests/conformance/kernels/*.cl"))
    assert " 0 refused" in translate(architecture, "--together", *kernels)
    cpus_shape = ["-DSTRIDE=64", "-DBLOCK=128", "-DFOR_GPU=0", ROOT / "examples/nearest/search.cl"]
    assert " 0 refused" in translate(architecture, *cpus_shape)


def test_cuda_cpp_is_judged_by_nvrtc_alone(translate):
    source = ROOT / "tests/conformance/kernels/beyond_the_front_end.cu"
    assert sorted(translate(90, source).splitlines()[:-1]) == [
        "by_version: pointer_or_value argument1; float argument2;",
        "literals: int* out;",
        "only_for_nvrtc: pointer_or_value argument1; pointer_or_value argument2;",
    ]


# Only an OpenCL driver's own preprocessor knows this.
AS_WRITTEN = "#if !__has_attribute(aligned)\n#error\n#endif\n"


def test_the_word_include_is_no_include(counts, tmp_path):
    text = AS_WRITTEN + "// It must include this.\nkernel void k(global int* v, int include) {}"
    for folder, hits in (("here", 0), ("there", 1)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "k.cl").write_text(text)
        assert counts("k.cl", "--device=opencl:cpu", before=["env", "-C", folder]) == (1, hits, 0)


def test_source_as_written_is_cached_until_an_include_changes(counts, tmp_path):
    (tmp_path / "k.cl").write_text(
        AS_WRITTEN + '#ifdef __clang__\n#include "outer.h"\n#endif\nkernel void k() {}'
    )
    (tmp_path / "outer.h").write_text('#include "inner.h"')
    for value, hits in ((1, 0), (1, 1), (2, 0)):
        (tmp_path / "inner.h").write_text(f"constant int value = {value};")
        assert counts("k.cl", "--device=opencl:cpu") == (1, hits, 0)


@pytest.fixture
def darktable(build):
    for root in (build / "packages", Path("/")):
        if programs := sorted(root.glob("usr/share/darktable/kernels/*.cl")):
            return programs
    return missing("darktable's kernels are not there; scripts/test fetches them")


def test_all_of_darktable_compiles_for_cuda(translate, darktable):
    *refusals, total = translate(90, *darktable).splitlines()
    assert refusals == []
    assert int(total.split()[0]) >= 289


def test_darktable_builds_with_the_bare_drivers_kernels(stoker, darktable, device_ids):
    if "sycl:cpu:0" not in device_ids:
        missing("there is no sycl device")
    # PoCL would take minutes to generate code for all 289.
    few = [path for path in darktable if path.stat().st_size < 6000]
    found = [
        stoker("bench", "build", *few, "--device", "opencl:cpu:1", f"--child={way}").stdout
        for way in ("bare", "all")
    ]
    assert found[0].split()[2] == found[1].split()[2]


@pytest.mark.parametrize("start", ["", "#ifndef __clang__\n#error as written\n#endif\n"])
@pytest.mark.parametrize("order", ["one by one", "together"])
def test_a_program_is_stored_while_its_kernel_with_a_required_group_runs(
    run, tmp_path, start, order
):
    """PoCL would abort. Four kernels are enough for their storing to be put off."""
    script = """import sys, numpy as np, stoker
queue = stoker.Queue(stoker.Device.select("opencl:cpu"))
stoker.configure_builds(worker_processes=False, workers=1)
value = queue.upload(np.zeros(1, np.uint32))
for step in range(1, 4):
    text = "".join(f'''
        kernel __attribute__((reqd_work_group_size(1, 1, 1))) void {name}(global uint* v) {{
          for (volatile uint i = 0; i < 1000000000; ++i) *v = {step};
        }}''' for name in "abcd")
    program = queue.device.build(stoker.Source(sys.argv[1] + text))
    slow = "".join(f"kernel void k{n}(global int* v) {{ *v = {step}; }}" for n in range(2))
    if sys.argv[2] == "one by one":
        program.wait()
    later = queue.device.build(stoker.Source(slow))
    program.wait()
    queue.launch(program.kernel("a"), 1, value)
    later.wait()
    stoker.finish_builds()
    assert queue.download(value)[0] == step"""
    fresh = {"STOKER_CACHE_DIR": tmp_path / "stoker", "POCL_CACHE_DIR": tmp_path / "pocl"}
    run(sys.executable, "-c", script, start, order, **fresh)
