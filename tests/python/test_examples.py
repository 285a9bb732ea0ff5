import json
import math
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, shared_file


def test_hello(run, device):
    assert run("bin/hello", STOKER_DEVICE=device).stdout == ""


def test_the_peer_of_the_start_up_benchmark_runs_what_stoker_cached(run, build):
    """It has a copy of the hidden argument's layout, and takes the first OpenCL device."""
    arguments = ["opencl", "--programs", build / "bin", "--rounds", 1]
    pocl = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}
    assert "bare" in run(sys.executable, ROOT / "bench/startup.py", *arguments, **pocl).stdout


def test_conjugate_gradients_give_one_answer_on_every_device(run, device):
    example = ROOT / "examples/solver/conjugate_gradients.py"
    printed = run(sys.executable, example, "--side=40", "--device", device).stdout
    assert printed.startswith("1600 unknowns in 144 iterations, with the digest 38705bb85aed01b8")
    assert len(example.read_text().splitlines()) < 100


def test_pi_is_the_same_on_every_device(run, device):
    printed = run("bin/pi", STOKER_DEVICE=device).stdout
    assert printed == "pi is about 3.1414371\n"


@pytest.mark.parametrize("device", ["sycl"], indirect=True)
@pytest.mark.usefixtures("device")
def test_sycl_usm(run):
    assert "all 10000000 elements are right" in run("bin/sycl_usm").stdout


def test_nearest(run, device):
    assert "844 of 1000 right" in run("bin/nearest", "--queries=1000", "--device", device).stdout


def test_serve_checks_its_answers_with_batching_on_and_off(run, device):
    flags = ["--seconds=0.05", "--clients=2", "--in-flight=4", "--device", device]
    rows = [line.split()[:2] for line in run("bin/serve", *flags).stdout.splitlines()[2:]]
    assert rows == [["on", "4"], ["off", "4"], ["on", "1"], ["off", "1"]]


def test_nearest_names_a_bad_file(run, tmp_path):
    assert "dataset-fashion-mnist" in run("bin/nearest", "--data", ".", status=1).stderr
    images = tmp_path / "train-images-idx3-ubyte"
    for size, cause in ((b"\0\0\1\0", "shorter"), (b"\xff\xff\xff\xff", "8 GiB")):
        images.write_bytes(b"\0\0\x08\3" + size * 3)
        assert cause in run("bin/nearest", "--data", ".", status=1).stderr


def test_an_installed_tree_works_after_it_is_moved(run, build, tmp_path):
    def cmake(*arguments):
        subprocess.run(["cmake", *arguments], cwd=tmp_path, check=True)

    cmake("--install", build, "--prefix", "first")
    (tmp_path / "first").rename(tmp_path / "moved")
    shutil.copytree(ROOT / "examples/hello", tmp_path / "hello")
    cmake("-S", "hello", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path / 'moved'}")
    cmake("--build", "out")
    assert str(ROOT / "include") not in (tmp_path / "out/build.ninja").read_text()
    plug_ins = str(tmp_path / "moved/lib/stoker")
    assert plug_ins in run(tmp_path / "out/hello", LD_DEBUG="files").stderr
    command = tmp_path / "moved/bin/stoker"
    assert json.loads(run(command, "devices", "--json").stdout)["devices"]
    assert (
        f"{plug_ins}/bench-"
        in run(command, "bench", "stream", "--size=1MiB", LD_DEBUG="files").stderr
    )
    (tmp_path / "moved/lib/stoker/bench").unlink()
    assert f"{plug_ins}/bench: No such" in run(command, "bench", "cache", status=1).stderr


@pytest.mark.parametrize(
    "arguments", [["stream", "--size=1MiB"], ["pool", "--blocks=2000"], ["graphs"]]
)
def test_benchmarks_verify_and_report(stoker, device, arguments):
    report = json.loads(stoker("bench", *arguments, "--device", device, "--json").stdout)
    assert min(min(row["stoker"], row["peer"]) for row in report["results"]) > 0


def test_the_libraries_benchmark_verifies_and_reports(stoker, device):
    done = stoker("bench", "libraries", "--size=8KiB", "--device", device, "--json")
    assert min(min(row["stoker"], row["peer"]) for row in json.loads(done.stdout)["results"]) > 0


def test_the_algorithms_benchmark_verifies_and_reports(stoker):
    flags = ["--count=5003", "--device=opencl:cpu", "--json"]
    results = json.loads(stoker("bench", "algorithms", *flags).stdout)["results"]
    assert [row["what"] for row in results[:2]] == ["sort of 5003", "sort of pairs of 5003"]


def test_the_build_benchmark_verifies_and_reports(stoker):
    report = json.loads(stoker("bench", "build", "--kernels=2", "--json").stdout)
    assert {"cold", "warm"} <= {row["what"] for row in report["results"]}


def replay(stoker, path, *flags):
    return json.loads(stoker("bench", "pool", "--replay", path, "--json", *flags).stdout)


def test_replay_frees_first_and_reads_saved_files(stoker, tmp_path):
    clean = "id,lower,upper,size\n0,0,2,1000\n1,1,3,500\n2,2,4,900\n"
    saved = (
        "\ufeff"
        + clean.replace(",", ";").replace("\n", "\r\n").replace("size", '"Size"')
        + ";;;\r\n"
    )
    for text in (clean, saved, clean.replace("1000", "1e3").replace("500", "500.0")):
        (tmp_path / "t.csv").write_bytes(text.encode())
        expected = {"peak_live_bytes": 1500, "peak_reserved_bytes": 2**21, "driver_allocations": 1}
        assert replay(stoker, "t.csv") == expected
    (tmp_path / "t.csv").write_text("lower,upper,size,Size\n0,1,2,3\n")
    assert "two columns called size" in stoker("bench", "pool", "--replay=t.csv", status=1).stderr
    for row, cause in (("3,4,5,1.000", "size"), ("Total,3,9,2400", "remove"), ('"3,4', "a quote")):
        (tmp_path / "t.csv").write_text(clean + row)
        assert f"t.csv:5: {cause}" in stoker("bench", "pool", "--replay", "t.csv", status=1).stderr


def test_the_pool_is_tight_on_real_traces(stoker):
    traces = sorted(shared_file("data/allocations").glob("*.csv"))
    assert traces
    results = [replay(stoker, trace) for trace in traces]
    ratios = [result["peak_reserved_bytes"] / result["peak_live_bytes"] for result in results]
    assert math.prod(ratios) ** (1 / len(ratios)) <= 1.08
    assert max(ratios) <= 1.20
    assert max(result["driver_allocations"] for result in results) <= 100


def test_a_pool_that_grows_in_place_is_tighter(stoker):
    traces = sorted(shared_file("data/allocations").glob("*.csv"))
    results = [replay(stoker, trace, "--in-place") for trace in traces]
    ratios = [result["peak_reserved_bytes"] / result["peak_live_bytes"] for result in results]
    assert math.prod(ratios) ** (1 / len(ratios)) <= 1.02
    assert max(ratios) <= 1.04
