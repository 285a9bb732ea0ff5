"""What a search chooses never changes a result."""

import json
import uuid

import numpy as np
import pytest

import stoker

# Each item has a fixed cost, so a candidate that launches fewer items is surely faster.
SLOWLY = "for (volatile int wait = 0; wait < 20000; ++wait) {}"
TILES = f"""kernel void tiles(global int* out) {{
  {SLOWLY}
  for (int i = 0; i < EACH; ++i) out[get_global_id(0) * EACH + i] = 7;
}}"""


@pytest.fixture
def queue():
    return stoker.Queue(stoker.Device.select("opencl:cpu"))


@pytest.fixture
def name():
    """The store is shared by all the tests."""
    return uuid.uuid4().hex


def outcomes(tuned, knob):
    return {trial.configuration[knob]: trial.outcome for trial in tuned.trials}


class Tiles:
    """Leaves out the values past its last whole tile."""

    def __init__(self, queue, name):
        self.queue, self.name, self.runs = queue, name, 0

    def tune(self, size, /, **options):
        """Gives the chosen tile, having checked its results."""
        out = self.queue.upload(np.zeros(size, np.int32))

        def run(knobs, program):
            self.runs += 1
            self.queue.launch(program.kernel("tiles"), size // knobs["EACH"], out, group=1)

        self.runs = 0
        options = {"size": size, "source": TILES, "buffers": [out]} | options
        best = stoker.autotune(self.queue, self.name, {"EACH": [1, 8, 64]}, run, **options)
        runs = self.runs
        run(best.configuration, best.program)
        self.runs = runs
        assert (self.queue.download(out) == 7).all()
        return best.configuration["EACH"]


@pytest.mark.parametrize("options", [{}, {"size": 1}], ids=["size given", "size left out"])
def test_a_winner_is_checked_once_for_each_size(queue, name, options, capfd):
    tiles = Tiles(queue, name)
    chosen = {size: tiles.tune(size, **options) for size in (1024, 1021, 1016, 960)}
    assert chosen[1021] == 1
    assert chosen[1016] == 8
    assert chosen[1024] == chosen[960] > 1
    assert capfd.readouterr().err.count("is wrong or does not run at the size") == 1
    for size, tile in chosen.items():
        assert (tiles.tune(size, **options), tiles.runs) == (tile, 0)


def test_a_shipped_winner_is_checked_even_when_exploring_is_off(queue, name):
    winner = Tiles(queue, name).tune(1024)
    document = json.loads(stoker.export_tuning())
    [result] = [it for it in document["results"] if it["key"]["name"] == name]
    result["key"]["name"] += " shipped"
    # The first release did not say where a winner had been checked.
    del result["verified"]
    stoker.load_tuning(json.dumps(document | {"results": [result]}))
    tiles = Tiles(queue, result["key"]["name"])
    stoker.set_tuning("stored")
    try:
        assert (tiles.tune(1021), tiles.tune(1024)) == (1, winner)
        assert (tiles.tune(1021), tiles.runs) == (1, 0)
    finally:
        stoker.set_tuning("on")
    assert tiles.name not in stoker.export_tuning()


def test_a_tighter_tolerance_checks_the_winner_again(queue, name):
    out = queue.upload(np.zeros(512, np.float32))
    source = f"""kernel void k(global float* out, int exact) {{
      if (exact) {SLOWLY}
      out[get_global_id(0)] = exact ? 1 : 1.01f;
    }}"""
    kernel = queue.device.kernel(source, "k")

    def tune(tolerance):
        def run(knobs, _):
            queue.launch(kernel, 512, out, knobs["EXACT"], group=1)

        tuned = stoker.autotune(
            queue, name, {"EXACT": [1, 0]}, run, buffers=[out], tolerance=tolerance
        )
        return tuned.configuration["EXACT"]

    assert (tune(0.1), tune(1e-4)) == (0, 1)


COPY = """kernel void copy(global uchar* answer, global uchar* out, int first) {
  out[first + get_global_id(0)] = answer[first + get_global_id(0)];
}"""
RECORD = np.dtype([("id", "u2"), ("at", "f4", 3)], align=True)


@pytest.mark.parametrize(
    ("answer", "held"),
    [
        (np.zeros(64, np.int32), None),
        (np.full(64, -1, np.int64), None),
        (np.arange(64, dtype=np.uint8)[::-1], None),
        (np.full(64, np.nan, np.float32), None),
        (np.linspace(1e-20, 2e-20, 64), None),
        (np.ones(64, np.float16), None),
        (np.ones(64, RECORD), None),
        (np.arange(64, dtype=np.int32) // 32, np.zeros(64, np.int32)),
    ],
    ids=["zeros", "ones", "bytes", "NaN", "tiny", "halves", "records", "answer starts with zeros"],
)
@pytest.mark.parametrize("with_reference", [False, True])
def test_skipped_writes_show_though_the_output_held_the_answer(
    queue, name, answer, held, with_reference
):
    kernel = queue.device.kernel(COPY, "copy")
    right = queue.upload(answer)
    out = queue.upload(answer if held is None else held)
    before = queue.download(out).tobytes()

    def run(knobs, _):
        first = knobs["SKIP"] * answer.itemsize
        arrays = (right.view(np.uint8), out.view(np.uint8))
        queue.launch(kernel, answer.nbytes - first, *arrays, first, group=1)

    def reference():
        queue.copy(right, out)

    # With a reference, even the default may be the one that skips.
    skips = [32, 1, 0] if with_reference else [0, 1, 32]
    options = {"buffers": [right, out], "reference": reference if with_reference else None}
    tuned = stoker.autotune(queue, name, {"SKIP": skips}, run, **options)
    assert outcomes(tuned, "SKIP") == {0: "ok", 1: "wrong", 32: "wrong"}
    assert queue.download(out).tobytes() == before


@pytest.mark.parametrize(
    ("ways", "expected"), [([0, 1], ["ok", "wrong"]), ([1, 0], ["ok", "ok"])], ids=["=", "+="]
)
def test_a_candidate_may_rely_on_a_cleared_output_only_if_the_default_does(
    queue, name, ways, expected
):
    source = """kernel void k(global int* out, int adds) {
      out[get_global_id(0)] = (adds ? out[get_global_id(0)] : 0) + 5 + get_global_id(0);
    }"""
    kernel = queue.device.kernel(source, "k")
    out = queue.upload(np.zeros(64, np.int32))

    def run(knobs, _):
        queue.launch(kernel, 64, out, knobs["ADDS"], group=1)

    tuned = stoker.autotune(queue, name, {"ADDS": ways}, run, buffers=[out])
    assert [trial.outcome for trial in tuned.trials] == expected


@pytest.mark.parametrize("with_reference", [False, True])
def test_work_in_place_on_listed_inputs_stays_right(queue, name, with_reference):
    """An altered `next` would hold a loop, and the kernel would never end."""
    source = """kernel void k(global int* next, global float* v) {
      float steps = 0;
      for (int at = get_global_id(0); at >= 0; at = next[at]) steps += 1;
      if (v[get_global_id(0)] < 0) v[get_global_id(0)] += steps;
    }"""
    kernel = queue.device.kernel(source, "k")
    start = np.resize(np.float32([-1, 0, 3]), 64)
    following, values = queue.upload(np.int32([*range(1, 64), -1])), queue.upload(start)

    def run(knobs, _):
        queue.launch(kernel, 64, following, values, group=knobs["GROUP"])

    def reference():
        queue.upload(np.where(start < 0, start + np.arange(64, 0, -1, "f4"), start), values)

    options = {"buffers": [following, values], "reference": reference if with_reference else None}
    tuned = stoker.autotune(queue, name, {"GROUP": [1, 16]}, run, **options)
    assert outcomes(tuned, "GROUP") == {1: "ok", 16: "ok"}


def test_without_the_check_of_writes_no_value_is_altered(queue, name):
    out = queue.upload(np.ones(4, np.int32))
    seen = set()

    def run(*_):
        seen.update(queue.download(out).tolist())

    stoker.autotune(queue, name, {"X": [0, 1]}, run, buffers=[out], check_writes=False)
    assert seen == {1}


def test_records_are_compared_by_their_fields(queue, name):
    point = np.dtype([("tag", "u1"), ("at", "f4", 3)], align=True)
    dtype = np.dtype([("id", "i4"), ("ends", point, 2), ("wave", "c8"), ("mass", "f8")], align=True)

    def answer(way):
        values = np.frombuffer(bytearray([way == "padding"] * 8 * dtype.itemsize), dtype)
        noise = 1 + 1e-6 * (way == "noise")
        values["id"] = 1_000_000 + (way == "id")
        values["ends"]["tag"] = 1
        values["ends"]["at"] = noise * (1.01 if way == "at" else 1)
        values["wave"] = 1j * noise + (1e-6 if way == "noise" else 0)
        values["mass"] = 1e30 * noise
        return values.view(np.uint8)

    out = queue.upload(np.zeros(8, dtype))

    def run(knobs, _):
        queue.upload(answer(knobs["WAY"]), out.view(np.uint8))

    expected = {"exact": "ok", "noise": "ok", "padding": "ok", "id": "wrong", "at": "wrong"}
    tuned = stoker.autotune(queue, name, {"WAY": list(expected)}, run, buffers=[out])
    assert outcomes(tuned, "WAY") == expected


def test_a_search_explores_no_groups(queue, name):
    """A CPU's driver compiles a kernel again for each group, which would count as its time."""
    source = f"kernel void k{name}(global int* out) {{ out[get_global_id(0)] = 1; }}"
    kernel = queue.device.kernel(source, f"k{name}")
    out = queue.allocate(2**22, np.int32)

    def run(*_):
        queue.launch(kernel, out.size, out)

    stoker.autotune(queue, "search", {"X": range(12), "NAME": [name]}, run)
    results = json.loads(stoker.export_tuning())["results"]
    assert [it for it in results if it["key"]["name"] == f"k{name}"] == []
