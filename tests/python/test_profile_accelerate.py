"""stoker profile --accelerate must never change what a program computes or can ask."""

import re
import sys

import pytest
from profiler import package

KERNEL = "kernel void add(global uint* values) { values[get_global_id(0)] += AMOUNT; }\n"


def test_a_loop_reuses_one_buffer_and_records_nothing(profiler, stoker, build, tmp_path):
    done = stoker("profile", "--accelerate", "--", build / "bin/starved", "churn", "starved", 50)
    assert "49 of 52 buffers came from the pool" in done.stderr
    assert "Kernels" not in done.stderr
    assert [it.name for it in tmp_path.iterdir()] == ["cache"]


def test_buffers_that_are_not_free_are_left_alone(profiler, opencl_driver):
    output, saved = profiler.accelerate("lifetimes")
    assert output == profiler.bare("lifetimes").stdout
    assert output.split()[:3] == ["1", "2", "3"]
    # NVIDIA's driver has not called a buffer's destructor callback when the release returns.
    assert output.split()[3] == ("0" if opencl_driver == "NVIDIA" else "1")
    assert saved["buffers_reused"] == 0


@pytest.mark.parametrize("way", ["late-queue", "user-event", "released-queue"])
def test_another_queue_cannot_overtake_a_reader(profiler, opencl_driver, way):
    output, saved = profiler.accelerate("overtaking", way)
    assert output == "7\n"
    assert saved["buffers_reused"] == (way == "late-queue")


def test_random_reuse_on_many_queues_and_threads(profiler):
    for seed in range(3):
        _, saved = profiler.accelerate("random-reuse", seed)
        assert saved["buffers_reused"] > 0


class Builder:
    def __init__(self, profiler):
        self.profiler = profiler

    def write(self, name, text):
        path = self.profiler.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)

    def __call__(self, options="", **settings):
        """Gives the kernel's result, and what the cache did."""
        self.output, saved = self.profiler.accelerate("build", "k.cl", options, **settings)
        fates = [it for it in ("loaded", "stored", "left_alone") if saved[f"builds_{it}"]]
        return self.output.split()[-1], *fates


@pytest.fixture
def builder(profiler):
    return Builder(profiler)


def test_a_cached_build_answers_as_a_real_one(profiler, opencl_driver, builder, stoker, tmp_path):
    builder.write("k.cl", KERNEL)
    options = "-DAMOUNT=5 -cl-kernel-arg-info"
    bare = profiler.bare("build", "k.cl", options).stdout
    for fate in ("stored", "loaded"):
        assert builder(options) == ("5", fate)
        # Intel's driver refuses a released program, even while it has kernels.
        assert builder.output == bare or (
            opencl_driver == "Intel" and re.sub("owner.*", "owner -44:", builder.output) == bare
        )
    assert {it["name"] for it in profiler.spans("build")} == {"load"}
    assert "1 programs" in stoker("cache", "info").stdout

    (binary,) = tmp_path.glob("cache/builds/*.binary")
    binary.write_bytes(binary.read_bytes()[:-9])
    assert builder(options) == ("5", "stored")


def test_whatever_the_compiler_reads_is_in_the_key(builder):
    builder.write("k.cl", '#if 1\n  #  inc\\\nlude "outer.h"\n#endif\n' + KERNEL)
    builder.write("b/outer.h", "#include <inner.h>\n#define AMOUNT (INNER + MORE)\n")
    builder.write("b/inner.h", "#define INNER 1\n")
    options = "-Ia -I b -DMORE=0"
    assert builder(options) == ("1", "stored")
    assert builder(options) == ("1", "loaded")
    builder.write("b/inner.h", "#define INNER 2\n")
    assert builder(options) == ("2", "stored")
    builder.write("a/inner.h", "#define INNER 3\n")
    assert builder(options) == ("3", "stored")
    assert builder("-Ia -I b -DMORE=1") == ("4", "stored")
    assert builder("-Ia -I b", POCL_EXTRA_BUILD_FLAGS="-DMORE=2") == ("5", "stored")
    assert builder("-Ia -I b", POCL_EXTRA_BUILD_FLAGS="-DMORE=3") == ("6", "stored")


@pytest.mark.parametrize(
    "start",
    [
        '#define NAME "amount.h"\n#include NAME',
        '#/**/include "amount.h"',
        '#if __has_include("amount.h")\n#define AMOUNT 9\n#endif',
        "#define AMOUNT sizeof(__TIME__)",
    ],
)
def test_a_build_whose_inputs_are_unknown_is_left_alone(builder, start):
    builder.write("amount.h", "#define AMOUNT 9\n")
    builder.write("k.cl", f"{start}\n{KERNEL}")
    assert builder("-I.") == ("9", "left_alone")


def test_a_failed_build_fails_again(profiler, builder):
    builder.write("k.cl", KERNEL)
    bare = profiler.bare("build", "k.cl", "").stdout
    assert bare.startswith("-11")
    for _ in range(2):
        builder()
        assert builder.output == bare


def test_pyopencl_with_its_own_loader(profiler, build):
    script = """import numpy as np, pyopencl as cl, pyopencl.array
platform = next(it for it in cl.get_platforms() if "Portable" in it.name)
queue = cl.CommandQueue(cl.Context(platform.get_devices()))
x = pyopencl.array.to_device(queue, np.arange(1000, dtype=np.int32))
for _ in range(20):
    x = x + x
print(x.get()[-1], queue.properties)"""
    settings = {"PYTHONPATH": package(build, "pyopencl"), "PYOPENCL_NO_CACHE": 1}
    for flags in ([], ["--accelerate"], ["--accelerate"]):
        done = profiler.record(sys.executable, "-c", script, flags=flags, **settings)
        assert done.stdout == f"{999 << 20} 0\n"
        assert [it["count"] for it in profiler.report()["kernels"]] == [20]
    saved = profiler.report()["saved"]
    assert saved["builds_loaded"] == 1
    assert saved["buffers_reused"] >= 18
