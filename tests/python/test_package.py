import json
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from conftest import mpirun

import stoker

SCALE = "kernel void scale(global float* v, float by) { v[get_global_id(0)] *= by; }"
SPIN = """kernel void spin(global uint* v, ulong rounds) {
  for (ulong round = 0; round < rounds; ++round) v[0] = v[0] * v[0] + (uint)round; }"""


def test_launch_on_an_array(queue):
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    buffer = queue.upload(values)
    queue.launch(queue.device.kernel(SCALE, "scale"), 8, buffer[1:], 2)
    assert (buffer.shape, buffer.dtype, buffer.nbytes) == ((3, 4), np.float32, 48)
    np.testing.assert_array_equal(queue.download(buffer), values * [[1], [2], [2]])


def test_arrays_of_any_layout_come_back_whole(queue):
    random = np.random.default_rng(1)
    for _ in range(60):
        dtype = random.choice(["u1", ">i2", "f2", ">f8", "c8", "?", "M8[s]", "i4,f8"])
        values = random.integers(0, 99, random.integers(0, 5, random.integers(0, 4))).astype(dtype)
        values = np.flip(values).T if random.random() < 0.5 else values
        back = queue.download(queue.upload(values))
        assert (back.shape, back.tolist()) == (values.shape, values.tolist())


def test_values_take_the_types_of_the_parameters(queue):
    kernel = queue.device.kernel(
        """typedef struct { int a; float b; } pair;
        kernel void show(global long* out, char c, ulong u, float f, int3 v, pair p, local int* l) {
          l[0] = SEVEN;
          out[0] = c; out[1] = u; out[2] = f * 4; out[3] = v.z; out[4] = p.b; out[5] = l[0]; }""",
        "show",
        defines={"SEVEN": 7},
    )
    out = queue.allocate(6, np.int64)
    good = [out, -128, 2**64 - 1, np.float32(0.75), (1, 2, 3), np.array((1, 9), "i4,f4")]
    queue.launch(kernel, 1, *good, stoker.Local(4), group=1)
    assert queue.download(out).tolist() == [-128, -1, 3, 3, 9, 7]
    for place, bad, cause in [
        (0, np.zeros(6), "Queue.upload"),
        (0, out.view("f8"), "Buffer.view"),
        (1, 128, "cannot hold"),
        (1, 1.5, "char c"),
        (2, -1, "cannot hold"),
        (3, "1", "float f"),
        (5, 1, "exact type"),
    ]:
        with pytest.raises(stoker.InvalidArgument, match=f"argument {place + 1} .*{cause}"):
            queue.launch(
                kernel, 1, *good[:place], bad, *good[place + 1 :], stoker.Local(4), group=1
            )
    with pytest.raises(ValueError, match="expected 7 arguments"):
        queue.launch(kernel, 1, out)


def test_copies_fills_and_pinned_memory(queue):
    buffer, pinned = queue.allocate((2, 3), "i2"), queue.allocate_host((2, 3), "i2")
    queue.fill(buffer, -7)
    queue.upload([[1, 2, 3]], buffer[:1])
    queue.copy(buffer, pinned)
    seen = np.from_dlpack(pinned)
    assert seen.tolist() == [[1, 2, 3], [-7, -7, -7]]
    pinned.to_numpy()[0, 0] = 9
    del pinned
    assert seen[0, 0] == 9
    with pytest.raises(stoker.InvalidArgument, match="float64 into int16"):
        queue.upload(np.zeros((2, 3)), buffer)
    with pytest.raises(stoker.InvalidArgument, match="cannot hold"):
        queue.upload([object()])


def test_the_pool_names_the_python_line_and_refuses_too_much(queue):
    pool = queue.device.pool()
    before = pool.statistics().live_bytes
    view = queue.allocate(1000, "f4", tag="weights")[10:]
    (owner,) = (owner for owner in pool.owners() if owner.tag == "weights")
    assert (owner.file, owner.bytes) == (__file__, 4000)
    del view
    assert pool.statistics().live_bytes == before
    with pytest.raises(MemoryError, match="cannot allocate"):
        queue.allocate(2**50, "u1")


def test_builds(queue, tmp_path):
    (tmp_path / "bad.cl").write_text("\nkernel void bad() { nothing; }")
    good, bad = queue.device.build_all([SCALE, tmp_path / "bad.cl"])
    assert good.kernel_names() == ["scale"]
    with pytest.raises(stoker.BuildError, match=r"bad\.cl:2"):
        queue.launch(bad.kernel("bad"), 1)


def test_autotune_skips_wrong_candidates_and_remembers(queue):
    values = queue.upload(np.ones(64, np.float32))
    runs = []

    def run(configuration, program):
        runs.append(configuration)
        queue.launch(
            program.kernel("scale"), 64, values, configuration["BY"], group=configuration["G"]
        )

    def tune(name, run):
        knobs = {"BY": [2.0, 3.0], "G": [8, 2**20]}
        return stoker.autotune(queue, name, knobs, run, source=SCALE, buffers=[values])

    tuned = tune("scale", run)
    assert tuned.configuration == {"BY": 2.0, "G": 8}
    assert {trial.outcome for trial in tuned.trials} == {"ok", "wrong", "launch failed"}
    runs.clear()
    assert (tune("scale", run).configuration, runs) == (tuned.configuration, [])
    with pytest.raises(ZeroDivisionError):
        tune("broken", lambda *_: 1 / 0)


def test_the_batcher_answers_each_request_and_passes_errors_on(queue):
    kernel = queue.device.kernel(SCALE, "scale")
    broken = []

    def work(queue, inputs, outputs, count):
        if broken:
            raise KeyError("broken")
        queue.copy(inputs[:count], outputs[:count])
        queue.launch(kernel, 2 * count, outputs, 3)

    types = {"input_shape": [2], "input_dtype": "f4", "output_shape": [2], "output_dtype": "f4"}
    with stoker.Batcher(queue.device, work, max_batch=8, **types) as batcher:
        answers = [batcher.submit([n, -n]) for n in range(300)]
        assert [it.result().tolist() for it in answers] == [[3 * n, -3 * n] for n in range(300)]
        broken.append(True)
        for answer in [batcher.submit([0, 0]) for _ in range(20)]:
            assert isinstance(answer.exception(), KeyError)
    assert batcher.statistics().requests == 320
    with pytest.raises(stoker.InvalidArgument, match="closed"):
        batcher.submit([0, 0])


def test_other_threads_run_during_a_wait(queue):
    queue.launch(queue.device.kernel(SPIN, "spin"), 1, queue.upload(np.ones(1, "u4")), 10**8)
    end, started = queue.record(), threading.Event()
    waiter = threading.Thread(target=lambda: (started.set(), queue.finish()))
    waiter.start()
    started.wait()
    time.sleep(0.001)
    assert not end.done()
    waiter.join()


@pytest.mark.parametrize(
    "wait",
    ["queue.finish()", "queue.download(v)", "stoker.Communicator.meet(0, 2, {}.get, {}.get)"],
)
def test_ctrl_c_ends_a_wait(wait):
    script = f"""import stoker
queue = stoker.Queue(stoker.Device.select('opencl:cpu'))
v = queue.allocate(1, 'u4')
queue.launch(queue.device.kernel({SPIN!r}, 'spin'), 1, v, 2**62)
print(flush=True)
{wait}"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()


def test_an_exit_with_everything_open_is_clean_and_traced(run, tmp_path):
    script = """import stoker
queue = stoker.Queue()
batcher = stoker.Batcher(queue.device, lambda *_: None, input_shape=[], input_dtype='f4',
                         output_shape=[], output_dtype='f4')
with stoker.Span('asking'):
    answers = [batcher.submit(1) for _ in range(99)]
kept = queue.allocate_host(9, 'f4').to_numpy()"""
    assert run(sys.executable, "-c", script, STOKER_TRACE="t.json").stderr == ""
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert "asking" in {event.get("name") for event in events}


def test_without_a_driver_the_error_says_what_to_install(run, tmp_path):
    none = {"OCL_ICD_VENDORS": tmp_path, "CUDA_VISIBLE_DEVICES": ""}
    failed = run(sys.executable, "-c", "import stoker; stoker.Queue()", status=1, **none)
    assert "pocl-opencl-icd" in failed.stderr


def test_collectives_under_mpi(run):
    script = """import numpy as np, stoker
ranks, queue = stoker.Communicator.world(), stoker.Queue()
buffer = ranks.all_reduce(queue.upload(np.full(2, ranks.rank, 'f4')), 'max', queue=queue)
gathered, counts = ranks.all_gather(buffer[:ranks.rank], queue=queue)
assert (queue.download(gathered).tolist(), counts) == ([2, 2, 2], [0, 1, 2])
assert ranks.broadcast(np.array([ranks.rank]), 1) == 1
limit = queue.device.pool().statistics().limit_bytes
assert limit == queue.device.info.memory_bytes // stoker.place().sharers
ranks.barrier()
print(ranks.all_reduce(np.ones(1))[0])"""
    assert run(sys.executable, "-c", script, before=mpirun(3)).stdout.count("3.0") == 3
