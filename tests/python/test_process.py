import json
import re
import shutil
import sys

import pytest


@pytest.fixture
def scenario(run):
    return lambda name, **options: run("tests/scenarios", name, **options)


def growth_in_kibibytes(output):
    return int(re.search(r"growth: (\d+) KiB", output)[1])


def test_static_owners_and_pending_work_do_not_crash_the_exit(scenario, device, tmp_path):
    for _ in ("cold", "warm"):
        assert scenario("exit", STOKER_DEVICE=device, STOKER_CACHE_DIR=tmp_path).stderr == ""


def test_use_after_fork_works_or_throws(scenario, device):
    lines = scenario("fork", STOKER_DEVICE=device).stdout.splitlines()
    assert lines[0] == "child: worked"
    assert all("forked" in line for line in lines[2::2])
    assert lines[1::2] == ["child status: 0"] * 3


@pytest.mark.parametrize("device", ["cuda", "opencl:gpu"], indirect=True)
def test_a_gpu_fault_is_an_error_each_time(scenario, device):
    assert scenario("fault", STOKER_DEVICE=device).stdout.count("faulted") == 2


def test_the_checking_mode(scenario, device):
    errors = scenario("overrun", status=1, STOKER_DEVICE=device, STOKER_POOL="check").stderr
    assert re.search(r"past the end.*\n  40 B .*scenarios.cpp:\d+ \(too small\)", errors)
    poisoned = scenario("poison", STOKER_DEVICE=device, STOKER_POOL="check")
    assert poisoned.stdout == "freed: -1, fresh: -1\n"


def test_leaks_are_reported_only_when_asked_for(scenario):
    report = scenario("leak", STOKER_POOL="leaks").stderr
    assert re.search(r"1.0 KiB in 1 block from .*scenarios.cpp:\d+ \(forgotten\)", report)
    assert "dropped" not in report
    assert scenario("leak").stderr == ""
    assert "'leeks'" in scenario("leak", status=1, STOKER_POOL="leeks").stderr


def test_many_buffers_need_few_descriptors_and_no_more_host_memory(scenario, device):
    output = scenario(
        "many-buffers", before=["prlimit", "--nofile=256"], STOKER_DEVICE=device
    ).stdout
    assert "values: 7 7" in output
    assert growth_in_kibibytes(output) < 4096


def test_the_timeline(scenario, device, tmp_path):
    scenario("trace", STOKER_DEVICE=device, STOKER_TRACE="t.json")
    assert [path.name for path in tmp_path.iterdir()] == ["t.json"]
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]

    def spans(category):
        return [event for event in events if event.get("cat") == category]

    (outer,) = spans("user")
    assert outer["name"] == 'a "quoted"\n\ufffd span'
    assert spans("build")
    assert {"allocate", "free"} <= {event["name"] for event in spans("allocation")}
    assert max(event["args"]["live"] for event in events if event["ph"] == "C") == 4000
    on_device = sorted(spans("copy") + spans("kernel"), key=lambda event: event["ts"])
    assert [event["name"] for event in on_device] == [
        "upload",
        "put",
        "native work",
        "download",
        "put",
    ]
    assert outer["ts"] < on_device[0]["ts"] < on_device[3]["ts"] < outer["ts"] + outer["dur"] + 5000
    assert on_device[1]["dur"] > 0


def test_ranks_add_their_number_to_the_timeline(scenario, tmp_path):
    scenario("trace", STOKER_TRACE="t.json", OMPI_COMM_WORLD_RANK=3, OMPI_COMM_WORLD_SIZE=4)
    scenario("trace", STOKER_TRACE="lone.json", PMI_RANK=0, PMI_SIZE=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lone.json", "t.3.json"]
    assert "no/t.json" in scenario("trace", status=1, STOKER_TRACE="no/t.json").stderr


def test_the_timeline_holds_little_in_memory(scenario, tmp_path):
    assert growth_in_kibibytes(scenario("many-spans", STOKER_TRACE="t.json").stdout) < 2048
    assert len(json.loads((tmp_path / "t.json").read_text())["traceEvents"]) == 220_001


def test_a_killed_runs_timeline_is_removed_by_the_next(run, scenario, tmp_path):
    script = "import os, stoker; stoker.Queue(); os.kill(os.getpid(), 9)"
    run(sys.executable, "-c", script, status=-9, STOKER_TRACE="t.json")
    assert [path.suffix for path in tmp_path.iterdir()] == [".tmp"]
    scenario("trace", STOKER_TRACE="t.json")
    assert [path.name for path in tmp_path.iterdir()] == ["t.json"]


def test_nothing_calls_setenv(run, build):
    """It can crash any other thread that reads the environment, and drivers start threads."""
    patterns = ("bin/stoker*", "lib/libstoker.so", "lib/stoker/*", "python/stoker/*.so")
    files = [path for pattern in patterns for path in build.glob(pattern) if path.is_file()]
    imports = run(shutil.which("nm"), "-A", "-D", "--undefined-only", *files).stdout
    assert " getenv@" in imports
    assert re.findall(r".* (?:setenv|unsetenv|putenv)@", imports) == []
