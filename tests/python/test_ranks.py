import json
import os
import re
import subprocess
import tempfile

import pytest
from conftest import OWN_HOST_ID, missing, mpirun

TRANSPORTS = ["mpi", "gloo"]
STAGED = {"STOKER_COLLECTIVES": "staged"}


@pytest.fixture
def job(build, tmp_path):
    """Runs a scenario, and gives the worst exit status and all that the ranks printed."""

    def run_job(transport, size, scenario, device="opencl:cpu", hosts=None, own_ids=False, **more):
        program = [*(OWN_HOST_ID if own_ids else ()), build / "tests/ranks", scenario]
        if transport == "mpi":
            commands = [[*mpirun(size), *(hosts.mpi_flags if hosts else ()), *program]]
            if hosts:
                commands[0][:0] = hosts.inside(0)
        elif not (build / "lib/stoker/gloo.so").exists():
            missing("the Gloo transport is not there")
        else:
            folder = tempfile.mkdtemp(dir=tmp_path)
            commands = [
                [*hosts.inside(rank), *program, folder, rank, size, hosts.address(rank)]
                if hosts
                else [*program, folder, rank, size, "127.0.0.1"]
                for rank in range(size)
            ]
        environment = os.environ | {"STOKER_DEVICE": device} | more
        with (tmp_path / "log").open("a+") as log:
            log.truncate(0)
            ranks = [
                subprocess.Popen(map(str, command), env=environment, stdout=log, stderr=log)
                for command in commands
            ]
            try:
                last_sleeps = scenario in ("hang", "hang-on-device", "abandon-meanwhile")
                awaited = ranks[:-1] if last_sleeps and len(ranks) > 1 else ranks
                status = max(abs(rank.wait(80)) for rank in awaited)
            finally:
                for rank in ranks:
                    rank.terminate()
                    rank.wait()
        return status, (tmp_path / "log").read_text()

    return run_job


@pytest.mark.parametrize("size", [1, 2, 3, 5])
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_collectives(job, transport, size):
    assert job(transport, size, "collectives") == (0, "done\n" * size)


def test_collectives_on_each_device(job, device):
    assert job("mpi", 3, "collectives", device, **STAGED) == (0, "done\n" * 3)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_more_than_two_gibibytes(job, transport):
    assert job(transport, 2, "huge", "auto", **STAGED) == (0, "done\n" * 2)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_ranks_that_disagree_get_an_error_and_go_on(job, transport):
    status, log = job(transport, 3, "disagree")
    assert (status, log.count("done"), log.count("the ranks disagree")) == (0, 3, 8), log
    assert "(sum) of 4 int32, but rank 2 called all_reduce (sum) of 5 int32" in log


@pytest.mark.parametrize(
    ("failure", "on_mpi", "on_gloo"),
    [
        ("throw", "the disk is full", "rank 2 left with an exception"),
        ("kill", "rank 2 .* signal 9", "rank 2 died"),
        ("hang", "waited 1 s for rank 2;", "rank 2 died, left, or did not come within 1 s"),
        ("abandon", "rank 2 failed: the disk is full", "rank 2 failed: the disk is full"),
        ("return", "rank 2 has exited", "rank 2 died, left"),
    ],
)
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_failed_rank_stops_the_others_and_is_named(job, transport, failure, on_mpi, on_gloo):
    status, log = job(transport, 3, failure)
    assert status != 0
    assert re.search(on_mpi, log) if transport == "mpi" else log.count(on_gloo) == 2, log


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_another_thread_may_abandon_a_wait_for_a_lost_rank(job, transport):
    status, log = job(transport, 2, "abandon-meanwhile")
    assert (status != 0, "rank 0 failed: the user has had enough" in log) == (True, True), log


def test_giving_up_does_not_wait_for_the_standard_streams(job):
    status, log = job("mpi", 2, "hang-with-locked-streams")
    assert (status != 0, "waited 1 s for rank 1;" in log) == (True, True), log


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_collectives_through_nccl(job, nccl, transport):
    assert job(transport, 2, "transport", "cuda", own_ids=True, **nccl)[1].count("nccl\n") == 2
    status, log = job(transport, 2, "collectives", "cuda", own_ids=True, **nccl)
    # One of those calls has a rank that gives host memory, and the other rank says so.
    assert (status, log.count("done"), log.count("goes through the host")) == (0, 2, 1), log


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("failure", ["hang-on-device", "kill-on-device"])
def test_a_rank_that_is_lost_inside_nccl_stops_the_others(job, nccl, transport, failure):
    status, log = job(transport, 2, failure, "cuda", own_ids=True, **nccl)
    assert (status != 0, "the call has returned" in log, "done" in log) == (True, True, False), log
    assert re.search("has not ended in 2 s|NCCL failed|signal 9", log), log
    assert transport == "mpi" or "its result is not valid" in log, log


@pytest.mark.parametrize("nccl", ["mock"], indirect=True)
@pytest.mark.parametrize(
    ("obstacle", "cause"),
    [
        ({"own_ids": False}, "some ranks share one"),
        ({"MOCK_NCCL_REFUSES": "1"}, "on rank 1, NCCL failed: the mock refuses"),
        (STAGED, None),
    ],
)
def test_ranks_that_cannot_all_use_nccl_stage_and_say_why(job, nccl, obstacle, cause):
    status, log = job("mpi", 2, "transport", "cuda", **{"own_ids": True} | nccl | obstacle)
    assert (status, log.count("staged\n")) == (0, 2), log
    assert log.count(cause) == 2 if cause else "stoker:" not in log, log


def test_ranks_as_threads_that_share_their_communicators(run, tmp_path):
    run("tests/ranks", "threads", tmp_path)


class Hosts:
    """Network namespaces on one bridge."""

    def __init__(self, folder, count):
        self.names = [f"stoker{os.getpid()}-{index}" for index in range(count)]
        agent = folder / "agent"
        agent.write_text(
            f"#!/bin/sh\nhost={self.names[0][:-1]}$((${{1##*.}} - 1)); shift\n"
            'exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"\n'
        )
        agent.chmod(0o755)
        self.mpi_flags = [
            *("--host", ",".join(map(self.address, range(count)))),
            *("--mca", "plm_rsh_agent", agent, "--mca", "btl", "tcp,self", "--bind-to", "none"),
        ]

    def address(self, index):
        return f"10.77.0.{index + 1}"

    def inside(self, index):
        return ["ip", "netns", "exec", self.names[index]]


@pytest.fixture
def hosts(tmp_path):
    def ip(command):
        subprocess.run(["ip", *command.split()], check=True, capture_output=True)

    made, switch = Hosts(tmp_path, 3), f"stoker{os.getpid()}"
    try:
        ip(f"netns add {switch}")
        ip(f"-n {switch} link add hub up type bridge")
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this process may not create network namespaces")
    try:
        for index, name in enumerate(made.names):
            ip(f"netns add {name}")
            ip(f"-n {switch} link add p{index} up master hub type veth peer name eth0 netns {name}")
            ip(f"-n {name} address add {made.address(index)}/24 dev eth0")
            ip(f"-n {name} link set eth0 up")
            ip(f"-n {name} link set lo up")
        yield made
    finally:
        for name in (switch, *made.names):
            subprocess.run(["ip", "netns", "delete", name], check=False)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_across_hosts(job, transport, hosts):
    assert job(transport, 3, "collectives", hosts=hosts) == (0, "done\n" * 3)
    status, log = job(transport, 3, "kill", hosts=hosts)
    assert (status != 0, "rank 2" in log) == (True, True), log


def test_the_programs_own_mpi_is_adopted_and_left_to_it(run):
    lines = run("tests/own_mpi", before=mpirun(4)).stdout.splitlines()
    assert sorted(lines) == [f"rank {rank}: {2 + rank % 2 * 2} 6" for rank in range(4)]


def test_a_single_process_loads_no_transport(run):
    assert "libmpi" not in run("tests/ranks", "collectives", LD_DEBUG="files").stderr


def placement(stoker, size, *flags, **settings):
    before = [*mpirun(size), "--bind-to", "none"]
    shown = stoker("devices", "--placement", "--json", *flags, before=before, **settings)
    return json.loads(shown.stdout)["ranks"]


def test_ranks_that_share_a_device_divide_it(stoker, device):
    (alone,), ranks = (placement(stoker, size, "--device", device) for size in (1, 4))
    assert [rank["rank"] for rank in ranks] == [0, 1, 2, 3]
    for rank in ranks:
        assert rank["sharers"] == sum(other["device"] == rank["device"] for other in ranks)
        assert rank["memory_bytes"] == pytest.approx(alone["memory_bytes"] / rank["sharers"], 0.2)
    assert sum(rank["cores"] for rank in ranks) == max(alone["cores"], 4)


def test_a_map_overrides_the_rule(stoker):
    two = {"POCL_DEVICES": "basic pthread", "STOKER_DEVICE": "opencl:cpu"}
    ranks = placement(stoker, 3, STOKER_DEVICE_MAP="1,0:0", **two)
    assert [rank["device"] for rank in ranks] == ["opencl:cpu:1", "opencl:cpu:0", "opencl:cpu:1"]
    refused = stoker("devices", "--placement", "--map=0,7:1", status=1, **two)
    assert "'0,7' for rank 0 is wrong: there is no device 7" in refused.stderr


def test_cpu_drivers_take_only_their_ranks_cores(stoker):
    as_rank = {"LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": 1000}
    listed = json.loads(stoker("devices", "--json", **as_rank).stdout)["devices"]
    (cpu,) = (device for device in listed if device["kind"] == "cpu")
    # Intel's driver starts fewer threads too, but goes on reporting every core.
    assert min(route["compute_units"] for route in cpu["backends"]) == 1


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_benchmark_verifies_and_reports(stoker, transport):
    flags = ["--size=1KiB", "--transport", transport, "--json"]
    report = json.loads(stoker("bench", "allreduce", *flags, before=mpirun(2)).stdout)
    assert report["results"][-1]["what"] == "device, 1.0 KiB"


def test_nearest_under_mpi(run, device):
    printed = run("bin/nearest", "--queries=1000", "--device", device, before=mpirun(3)).stdout
    assert printed.count("844 of 1000 right") == 1
