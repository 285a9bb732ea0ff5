"""A fallback that costs speed says so once, and can be made an error."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import uuid

import pytest
from test_build import first_worker

# Stoker defines no compiler's own macros, so it leaves this source to the driver.
FOR_CLANG = "#ifndef __clang__\n#error this needs Clang\n#endif\n"
ADD = "kernel void add(global float* v) { v[get_global_id(0)] += 1; }\n"
LAUNCH = """
import sys, numpy, stoker
queue = stoker.Queue()
values = queue.upload(numpy.zeros(int(sys.argv[2]), "f4"))
for _ in range(3):
    queue.launch(queue.device.kernel(sys.argv[1], "add"), values.size, values)
assert (queue.download(values) == 3).all()
"""
SEARCH = "import stoker; stoker.autotune(stoker.Queue(), 'k', {'X': [1, 2]}, lambda *_: None)"


@pytest.fixture
def python(run, tmp_path):
    """Gives the lines of a script's standard error."""

    def run_script(script, *arguments, **options):
        options = {"STOKER_CACHE_DIR": tmp_path / "cache", "STOKER_DEVICE": "opencl:cpu"} | options
        return run(sys.executable, "-c", script, *arguments, **options).stderr.splitlines()

    return run_script


def notices(lines):
    return [line for line in lines if line.startswith("stoker: ")]


def check_each_setting(python, words, *script, **options):
    [notice] = notices(python(*script, **options))
    assert all(word in notice for word in words)
    assert notices(python(*script, STOKER_FALLBACK="quiet", **options)) == []
    failure = python(*script, STOKER_FALLBACK="error", status=1, **options)[-1]
    assert all(word in failure for word in ["stoker._core.Error", "STOKER_FALLBACK", *words])


def test_the_usual_way_has_no_fallback(python):
    for _cold_then_warm in range(2):
        assert python(LAUNCH, ADD, 100_003, STOKER_FALLBACK="error") == []
        assert python(SEARCH, STOKER_FALLBACK="error") == []
    assert "warn, error or quiet" in python(SEARCH, STOKER_FALLBACK="1", status=1)[-1]


def test_source_compiled_as_written_gives_the_cause_from_the_cache_too(python):
    words = ["as written", "source:2", "this needs Clang"]
    check_each_setting(python, words, LAUNCH, FOR_CLANG + ADD, 65536)
    assert "in groups of 1" in notices(python(LAUNCH, FOR_CLANG + ADD, 100_003))[1]


def test_a_cache_that_cannot_be_written(python, tmp_path):
    (tmp_path / "file").touch()
    folder = {"STOKER_CACHE_DIR": tmp_path / "file/cache"}
    check_each_setting(python, ["not cached", "file/cache"], LAUNCH, ADD, 10, **folder)
    check_each_setting(python, ["not stored", "file/cache"], SEARCH, **folder)


@pytest.mark.parametrize(
    ("pattern", "spoil", "cause"),
    [
        ("builds/*.binary", lambda path: path.write_bytes(b"cut"), "is damaged"),
        ("builds/*.entry", lambda path: path.chmod(0o666), "another user could have written"),
        ("tuning/*.json", lambda path: path.write_text("{"), "is damaged"),
    ],
)
def test_a_stored_file_that_cannot_be_used(python, tmp_path, pattern, spoil, cause):
    script = (LAUNCH + SEARCH, ADD, 10)
    python(*script)
    spoil(next((tmp_path / "cache").glob(pattern)))
    [notice] = notices(python(*script))
    assert cause in notice
    assert python(*script) == []


@pytest.fixture
def four_kernels(tmp_path):
    """Enough for PoCL's binary to be made in a worker process, and new to PoCL's own cache."""
    text = "".join(ADD.replace("add", f"k{uuid.uuid4().hex}") for _ in range(4))
    (tmp_path / "four.cl").write_text(text)
    return os.environ | {"STOKER_CACHE_DIR": str(tmp_path / "cache"), "STOKER_DEVICE": "opencl:cpu"}


def test_a_worker_that_cannot_start(build, tmp_path, four_kernels):
    library = tmp_path / "lib"
    shutil.copytree(build / "lib", library, ignore=shutil.ignore_patterns("build-worker", "relion"))
    environment = four_kernels | {"LD_LIBRARY_PATH": str(library)}
    command = [build / "bin/stoker", "build", "four.cl"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    assert b"no help from worker processes" in done.stderr


BUILD_AND_EXIT = """
import pathlib, sys, stoker
queue = stoker.Queue()
queue.device.build(pathlib.Path("four.cl")).wait()
sys.stdin.readline()
stoker.autotune(queue, "k", {"X": [1, 2]}, lambda *_: None)
print("tuned", flush=True)
sys.stdin.readline()
"""


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL], ids=["starved", "dead"])
def test_nothing_waits_for_a_background_worker(tmp_path, four_kernels, fate):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", BUILD_AND_EXIT]
    with subprocess.Popen(command, cwd=tmp_path, env=four_kernels, text=True, **pipes) as program:
        worker = first_worker(program)
        try:
            while os.getpriority(os.PRIO_PROCESS, worker) != 15:
                pass
            os.kill(worker, fate)
            program.stdin.write("\n")
            program.stdin.flush()
            assert program.stdout.readline() == "tuned\n"
            if fate == signal.SIGSTOP:
                assert not list(tmp_path.glob("cache/builds/*.entry")), "the search has waited"
            errors = program.communicate("\n", timeout=120)[1]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
    assert program.returncode == 0
    assert ("worker process has died" in errors) == (fate == signal.SIGKILL)
    assert len(list(tmp_path.glob("cache/builds/*.entry"))) == 1
