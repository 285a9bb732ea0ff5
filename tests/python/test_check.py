"""stoker check, with each vendor's real compiler."""

import json
from pathlib import Path

import pytest

TARGETS = ["cuda:80", "amd:gfx90a", "intel:acm-g10"]
each_target = pytest.mark.parametrize("target", TARGETS)
pytestmark = pytest.mark.usefixtures("gpu_compilers")

TILED = """#include "size.h"
kernel void tiled(global float* v) {
  local float tile[SIZE * FACTOR];
  tile[get_local_id(0)] = sin(v[0]);
  barrier(CLK_LOCAL_MEM_FENCE);
  v[get_global_id(0)] = tile[(int)v[1]];
}
kernel void y(global float* v, int n) {
  float stack[500];
  for (int i = 0; i < 500; ++i) stack[i] = v[i];
  v[0] = stack[n];
}
"""


@pytest.fixture
def check(stoker, tmp_path):
    """Checks one text, and gives its part of the JSON."""

    def check_text(text, target, *flags, name="k.cl", status=0):
        (tmp_path / name).write_text(text)
        done = stoker("check", name, "--target", target, "--json", *flags, status=status)
        (result,) = json.loads(done.stdout)["checks"]
        assert result["ok"] == (status == 0)
        return result

    return check_text


def places(result):
    return [(error["file"], error["line"]) for error in result["errors"]]


@each_target
def test_each_kernel_gets_its_figures(check, tmp_path, target):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/size.h").write_text("#define SIZE 256")
    result = check(TILED, target.split(":")[0], "-I", "my headers", "-D", "FACTOR=3")
    assert result["target"] == target
    tiled, stacked = result["kernels"]
    assert (tiled["name"], tiled["local_memory_bytes"]) == ("tiled", 256 * 3 * 4)
    assert (stacked["name"], stacked["local_memory_bytes"]) == ("y", 0)
    assert 4 <= tiled["registers"] <= 256
    if not target.startswith("intel"):
        assert tiled["private_memory_bytes"] < 2000 <= stacked["private_memory_bytes"]


@each_target
def test_an_error_has_its_file_and_line(stoker, tmp_path, target):
    odd = "it's: $(odd) error: 1.h"
    (tmp_path / odd).write_text("\n\nint f(void) { return nothing; }")
    (tmp_path / "bad.cl").write_text(
        f'#include "{odd}"\nkernel void k(global int* v) {{ *v = f(); }}'
    )
    (tmp_path / "good.cl").write_text("kernel void fine() {}")
    done = stoker("check", "bad.cl", "absent.cl", "good.cl", "--target", target, status=1)
    bad, absent, summary = done.stderr.splitlines()
    assert f"{odd}:3: error: " in bad
    assert "nothing" in bad
    assert absent.startswith("absent.cl: error: cannot read")
    assert summary == "stoker: 2 of 3 checks failed"
    assert f"good.cl builds for {target}" in done.stdout


@each_target
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("int f(int); kernel void k(global int* v) { *v = f(1); }", "never defined"),
        (
            "kernel void k(global int* v) { local int t[60000];"
            " t[*v] = 1; barrier(1); *v = t[v[1]]; }",
            "240000",
        ),
        ("__attribute__((reqd_work_group_size(64, 32, 1))) kernel void k() {}", ""),
    ],
    ids=["link", "local memory", "group"],
)
def test_what_could_not_run_fails(check, target, text, cause):
    result = check("\n" + text, target, status=1)
    assert places(result)[0] == ("k.cl", 2)
    assert cause in result["errors"][0]["message"]


def test_an_architecture_has_its_own_features(check):
    double = "kernel void k(global double* v) { *v *= 2; }"
    check(double, "intel:pvc")
    assert set(places(check(double, "intel:acm-g10", status=1))) == {("k.cl", 1)}
    strict = check("kernel void k() {}", "intel:tgllp", "--math=strict", status=1)
    assert "correctly rounded" in strict["errors"][0]["message"]
    large = (
        "kernel void k(global int* v) { local int t[20000]; t[*v] = 1; barrier(1); *v = t[v[1]]; }"
    )
    assert check(large, "cuda:80")["kernels"][0]["local_memory_bytes"] == 80000
    assert not check(large, "cuda:75", status=1)["kernels"][0]["ok"]
    width = "#if STOKER_SUB_GROUP_SIZE != WIDTH || !STOKER_GPU\n#error\n#endif\nkernel void k() {}"
    for target, lanes in (("amd:gfx90a", 64), ("amd:gfx1030", 32), ("intel", 16)):
        assert "as written" not in check(width, target, f"-DWIDTH={lanes}")["log"]


def test_source_that_only_builds_as_written_passes_as_on_a_device(check):
    text = "#if !__has_attribute(aligned)\n#error\n#endif\nkernel void k() {}"
    result = check(text, "amd")
    assert [kernel["name"] for kernel in result["kernels"]] == ["k"]
    assert "builds only as written" in result["log"]
    assert places(check(text, "cuda", status=1)) == [("k.cl", 1)]


def test_cuda_cpp_is_for_cuda_alone(check):
    text = "__global__ void k(int* v) { __shared__ int t[9]; t[*v] = 1; __syncthreads(); *v = *t; }"
    (kernel,) = check(text, "cuda", name="k.cu")["kernels"]
    assert (kernel["name"], kernel["local_memory_bytes"]) == ("k", 36)
    wrong = "\n" + text.replace("= 1", "= nothing")
    assert places(check(wrong, "cuda", name="k.cu", status=1)) == [("k.cu", 2)]
    assert "CUDA C++" in check(text, "amd", name="k.cu", status=1)["errors"][0]["message"]


def test_options_reach_the_compiler(check):
    hungry = """kernel void k(global float* v) {
      float t[64];
      #pragma unroll
      for (int i = 0; i < 64; ++i) t[i] = ((volatile global float*)v)[i];
      #pragma unroll
      for (int i = 0; i < 64; ++i) ((volatile global float*)v)[i] = t[63 - i];
    }"""
    assert check(hungry, "cuda")["kernels"][0]["registers"] > 64
    assert (
        check(hungry, "cuda", "--compiler-option=--maxrregcount=32")["kernels"][0]["registers"]
        <= 32
    )
    warned = "kernel void k(global int* v) {\n*v == 1; }"
    for target in TARGETS[1:]:
        assert "k.cl:2:" in check(warned, target)["log"]
        assert places(check(warned, target, "--compiler-option=-Werror", status=1)) == [("k.cl", 2)]


@pytest.mark.parametrize(
    ("target", "package"),
    [("cuda", "nvidia-cuda-nvrtc"), ("amd", "rocm-device-libs"), ("intel", "intel-opencl-icd")],
)
def test_a_missing_compiler_is_named_with_its_package(stoker, tmp_path, target, package):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    nowhere = dict.fromkeys(["PATH", "ROCM_PATH", "STOKER_NVRTC_DIR"], tmp_path)
    assert package in stoker("check", "k.cl", "--target", target, status=1, **nowhere).stderr


def test_a_wrong_target_is_refused(stoker, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    for target in ("", "nvidia", "cuda:", "cuda:sm", "amd:90a", "intel:-q", "amd:gfx90a:1"):
        assert "not a target" in stoker("check", "k.cl", "--target", target, status=2).stderr
    for target in ("cuda:81", "amd:gfx1", "intel:nothing"):
        done = stoker("check", "k.cl", "--target", target, status=1)
        assert f"cannot check for {target}" in done.stderr


def test_the_library_gives_the_same(check, tmp_path):
    import stoker

    (tmp_path / "size.h").write_text("#define SIZE 256")
    expected = check(TILED, "amd", "-DFACTOR=2")
    result = stoker.check_build(TILED, "amd", defines={"FACTOR": 2}, include_dirs=[tmp_path])
    assert (result.ok, result.target) == (True, "amd:gfx90a")
    assert expected["kernels"] == [
        {field: getattr(kernel, field) for field in expected["kernels"][0]}
        for kernel in result.kernels
    ]
    (tmp_path / "latin.cl").write_bytes(b"\nkernel void k() { 1 == 1; } // \xe9")
    failed = stoker.check_build(tmp_path / "latin.cl", "amd", compiler_options=["-Werror"])
    assert not failed
    assert (Path(failed.errors[0].file).name, failed.errors[0].line) == ("latin.cl", 2)
    assert "1 == 1" in failed.log
    with pytest.raises(stoker.InvalidArgument, match="not a target"):
        stoker.check_build(TILED, "arm")
