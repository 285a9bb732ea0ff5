import csv
import json
import os
import random
import signal
import subprocess
import time
from xml.etree import ElementTree

import numpy as np
import pytest

SOURCE = """#if WAY == 2
#error "<not> this & way"
#endif
kernel void add(global float* v, long far) {
  volatile global float* mine = v + get_global_id(0) * EACH;
  while (WAY == 4 && *mine >= 0) {}
  if (WAY == 5) mine[far] = 1;
  for (int i = 0; i < EACH; ++i) mine[i] += WAY == 3 ? 2 : 1;
}
"""
ADD = ["k.cl", "add", "--range=4096/EACH", "--arg=inout:x.npy:y.npy", f"--arg=int64:{2**44}"]


@pytest.fixture
def own(stoker, tmp_path):
    """Runs the command with a store of this test's own."""
    (tmp_path / "k.cl").write_text(SOURCE)
    np.save(tmp_path / "x.npy", np.arange(4096, dtype=np.float32))
    return lambda *words, **options: stoker(*words, STOKER_CACHE_DIR=tmp_path / "store", **options)


def test_a_search_survives_every_kind_of_failure(own, device, tmp_path):
    space = ["--param=WAY=0,1,2,3,4,5", "-DEACH=4", "--range=1024", "--device", device]
    files = ["--csv=all.csv", "--svg=plot.svg", "--timeout=3", "--json"]
    report = json.loads(own("tune", *ADD[:2], *ADD[3:], *space, *files).stdout)
    assert report["best"]["WAY"] in (0, 1)
    assert report["gain"] >= 1
    rows = csv.DictReader((tmp_path / "all.csv").read_text().splitlines())
    outcomes = [row["outcome"] for row in sorted(rows, key=lambda row: row["WAY"])]
    assert outcomes == ["ok", "ok", "build failed", "wrong", "hung", "crashed"]
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}circle")) == 6
    assert json.loads(own("tune", "--replay=all.csv", "--json").stdout)["best"] == report["best"]


def test_a_reference_decides_what_is_right(own, tmp_path):
    np.save(tmp_path / "right.npy", np.arange(4096, dtype=np.float32) + 2)
    space = ["--param=WAY=0,3", "--param=EACH=1,2", "--require=EACH > 1", "--json"]
    report = json.loads(own("tune", *ADD, *space, "--reference=y.npy=right.npy").stdout)
    assert (report["best"], report["outcomes"]) == ({"WAY": 3, "EACH": 2}, {"ok": 1, "wrong": 1})


def test_a_killed_search_resumes_and_its_result_travels(own, build, tmp_path):
    groups = ",".join(map(str, range(1, 9)))
    words = ["tune", *ADD, "-DWAY=0", "--param=EACH=1", f"--param=G={groups}", "--group=G"]
    environment = os.environ | {"STOKER_CACHE_DIR": str(tmp_path / "store")}
    with subprocess.Popen([build / "bin/stoker", *words], cwd=tmp_path, env=environment) as first:
        while first.poll() is None and not list(tmp_path.glob("store/tuning/*.json")):
            time.sleep(0.001)
        first.send_signal(signal.SIGKILL)
    report = json.loads(own(*words, "--json").stdout)
    assert 0 < report["resumed"] < report["evaluations"] == 8

    own("cache", "clear")
    own("tuning", "export", "shipped.json")
    own("tuning", "clear")
    assert json.loads(own("tuning", "list", "--json").stdout)["results"] == []
    own("tuning", "import", "shipped.json")
    [result] = json.loads(own("tuning", "list", "--json").stdout)["results"]
    assert (result["name"], result["best"]) == ("add", report["best"])
    assert "cannot import k.cl" in own("tuning", "import", "k.cl", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "empty"),
        (["--param=EACH=1,2", "--require=EACH > 2"], "empty"),
        (["--param=EACH=1,2", "--require=EAHC > 1"], "EAHC"),
        (["--param=EACH=1,2", "--require=2 EACH > 3"], "cannot use '2 EACH > 3'"),
        (["--param=EACH=1,2", "--require=" + "not " * 600 + "EACH"], "nests"),
        (["--param=EACH=1,2", "--require=" + "1+" * 10_000 + "1"], "16384 characters"),
        (["--param=EACH=1,,2"], "empty value"),
        (["--param=EACH=1", "-DEACH=2"], "both"),
        (["--param=EACH=1", "--csv=a", "--svg=./a"], "twice"),
    ],
)
def test_bad_usage_is_named(own, flags, cause):
    assert cause in own("tune", *ADD, *flags, status=2).stderr


def test_a_replay_learns_only_what_it_evaluates(own, tmp_path):
    times = [
        (a - 9) ** 2 + (b - 4) ** 2 + 1 if a != b else "" for a in range(20) for b in range(20)
    ]

    def replay(budget, form=str):
        rows = [f"{at // 20},{at % 20},{time}\n" for at, time in enumerate(times)]
        (tmp_path / "s.csv").write_bytes(form("a,b,time_ms\n" + "".join(rows)).encode())
        flags = ["--replay=s.csv", "--seed=3", f"--budget={budget}", "--json"]
        return json.loads(own("tune", *flags).stdout)["evaluated"]

    assert sorted(replay(1000)) == list(range(400))
    tried = replay(40)
    assert len(set(tried)) == 40
    assert 9 * 20 + 4 in tried
    assert replay(40, lambda it: "\ufeff" + it.replace(",", ";").replace("\n", "\r\n")) == tried
    for at in set(range(400)) - set(tried):
        times[at] = random.Random(at).uniform(0.001, 1)
    assert replay(40) == tried
    assert not (tmp_path / "store").exists()

    (tmp_path / "s.csv").write_text("a,time_ms\n1,2\n2,fast\n")
    assert "s.csv:3" in own("tune", "--replay=s.csv", status=1).stderr
    (tmp_path / "s.csv").write_text(f"a,time_ms\n{2**53},2\n{2**53 + 1},1\n")
    assert json.loads(own("tune", "--replay=s.csv", "--json").stdout)["best"] == {"a": 2**53 + 1}


def test_a_measured_cache_is_stored(own):
    report = json.loads(own("bench", "cache", "--device=cpu", "--json").stdout)
    stored = json.loads(own("tuning", "list", "--json").stdout)["results"]
    assert min(sample["bytes_per_second"] for sample in report["samples"]) > 0
    measured = [report["measured_bytes"]] if report["measured_bytes"] else []
    assert [result["best"]["bytes"] for result in stored] == measured


@pytest.mark.parametrize("flags", [[], ["--reference=y.npy=right.npy"]])
def test_a_candidate_that_skips_zeros_is_wrong(own, tmp_path, flags):
    """An output starts as zeros, and the answer ends in them."""
    (tmp_path / "step.cl").write_text(
        "kernel void edge(global int* out) { out[get_global_id(0)] = get_global_id(0) < 8; }"
    )
    np.save(tmp_path / "right.npy", np.int32(np.arange(64) < 8))
    space = f"--param=N={'8,64,32' if flags else '64,8,32'}"
    words = ["tune", "step.cl", "edge", "--range=N", "--arg=out:y.npy:int32:64", space, *flags]
    assert json.loads(own(*words, "--json").stdout)["best"] == {"N": 64}
    trusting = json.loads(own(*words, "--json", "--fresh", "--no-check-writes").stdout)
    assert trusting["outcomes"] == {"ok": 3}
    assert json.loads(own(*words, "--json").stdout)["best"] == {"N": 64}


def test_structs_and_vectors_are_compared_by_the_kernels_fields(own, tmp_path):
    (tmp_path / "hits.cl").write_text("""
    typedef struct { int index; float distance; } Hit;
    kernel void find(global Hit* hits, global float3* at) {
      Hit hit = {1000000 + (WAY == 2), WAY == 3 ? 2 : 1 + WAY * FLT_EPSILON};
      hits[get_global_id(0)] = hit;
      vstore4((float4)(1, 2, 3, WAY), get_global_id(0), (global float*)at);
    }""")
    for hits in ("uint8:4x8", "float32:4x2"):
        arrays = [f"--arg=out:h.npy:{hits}", "--arg=out:at.npy:float32:4x4"]
        own("tune", "hits.cl", "find", "--range=4", *arrays, "--param=WAY=0,1,2,3", "--csv=t.csv")
        rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
        outcomes = [row["outcome"] for row in sorted(rows, key=lambda row: row["WAY"])]
        assert outcomes == ["ok", "ok", "wrong", "wrong"]
