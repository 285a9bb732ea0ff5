"""Graphs from Python, and copies between devices. tests/conformance has the library's own rules."""

import gc
import itertools
import json
import re
import sys

import numpy as np
import pytest
from conftest import shared_file

import stoker

SCALE = "kernel void scale(global float* v, float by) { v[get_global_id(0)] *= by; }"
on_cuda = pytest.mark.parametrize("device", ["cuda"], indirect=True)


def test_the_designs_program_runs_as_it_stands(run, device):
    (program,) = re.findall(r"```python\n(.*?)```", shared_file("DESIGN.md").read_text(), re.DOTALL)
    total, corner = run(sys.executable, "-c", program, STOKER_DEVICE=device).stdout.split()
    assert (float(total), corner) == (pytest.approx(250_000, rel=0.01), "101.0")


def test_algorithms_give_the_bits_of_their_direct_calls(queue):
    shift, seed = stoker.Variable(0.0, np.float32), stoker.Variable(0, np.uint64)
    square = stoker.random.uniform(queue, (16, 16), np.float32, seed=2)

    def work(x):
        y = stoker.transform(queue, "x - shift + (seed + i) % 3", x=x, shift=shift, seed=seed)
        kept, count = stoker.select(queue, y, "x > shift + 1", shift=shift)
        running = stoker.inclusive_scan(queue, y)
        counts = stoker.histogram(queue, y, 7, (0.1, 2.3))
        stoker.sort(queue, y)
        product = stoker.matmul(queue, square, x[:256].reshape((16, 16)))
        spectrum = stoker.fft.rfft2(queue, product)
        return kept[:100], count, running, counts, y, stoker.sum(queue, y), spectrum

    inputs = [stoker.random.uniform(queue, 70_001, np.float32, seed=it) for it in (3, 4)]
    outputs = []
    graph = queue.capture(lambda: outputs.extend(work(inputs[0])))
    for number in range(80):
        shift.value, seed.value = number // 70 / 4, number % 4
        x = inputs[number > 75 and number % 2]
        queue.replay(graph, [(inputs[0], x)] if number > 75 else [])
        if number in (0, 1, 69, 70, 77, 78, 79):
            for replayed, direct in zip(outputs, work(x), strict=True):
                assert queue.download(replayed).tobytes() == queue.download(direct).tobytes()


def test_a_variable_keeps_its_type(queue):
    by = stoker.Variable(2, np.float32)
    values = queue.upload(np.ones(3, np.float32))
    scale = queue.device.kernel(SCALE, "scale")
    graph = queue.capture(lambda: queue.launch(scale, 3, values, by))
    queue.replay(graph)
    by.value = 0.25
    queue.replay(graph)
    assert (queue.download(values).tolist(), by.value, by.dtype) == ([0.5] * 3, 0.25, np.float32)
    with pytest.raises(stoker.InvalidArgument, match="float by"):
        queue.launch(scale, 3, values, stoker.Variable(1, np.int32))
    with pytest.raises(TypeError):
        stoker.Variable(1, np.int32).value = 1.5
    with pytest.raises(OverflowError):
        stoker.Variable(300, np.uint8)
    with pytest.raises(stoker.InvalidArgument, match="one type, shape"):
        queue.replay(graph, [(values, queue.allocate(3, np.int32))])


def test_a_mistake_inside_a_capture_leaves_the_queue_usable(queue):
    values = queue.upload(np.ones(3, np.float32))
    for mistake in (queue.finish, lambda: queue.download(values), lambda: np.asarray(values)):
        with pytest.raises(stoker.InvalidArgument, match="inside a capture"):
            queue.capture(mistake)
    with pytest.raises(ZeroDivisionError):
        queue.capture(lambda: (queue.fill(values, 2), 1 / 0))
    assert (queue.is_capturing, queue.download(values).tolist()) == (False, [1, 1, 1])


def test_replays_show_on_the_timeline(run, device, tmp_path):
    script = f"""import stoker
queue = stoker.Queue()
values, scale = queue.upload([1.0]).view("f4"), queue.device.kernel({SCALE!r}, "scale")
graph = queue.capture(lambda: [queue.launch(scale, 1, values, 1) for _ in range(5)])
for _ in range(3):
    queue.replay(graph)
queue.finish()"""
    run(sys.executable, "-c", script, STOKER_DEVICE=device, STOKER_TRACE="trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    on_device = [it["name"] for it in events if it.get("cat") == "kernel"]
    assert on_device in (["replay"] * 3, ["scale"] * 15)
    assert [it["name"] for it in events if it.get("cat") == "user"] == ["replay"] * 3


@pytest.mark.parametrize("count", [0, 5, 3_000_001])
def test_copies_between_devices_keep_the_queues_order(device_ids, count):
    names = [
        it for it in ("opencl:cpu", "sycl", "cuda", "opencl:gpu") if it in " ".join(device_ids)
    ]
    for first, second in itertools.product(names, repeat=2):
        source, target = (stoker.Queue(stoker.Device.select(it)) for it in (first, second))
        values, copied = source.allocate(count, np.int32), target.allocate(count, np.int32)
        stoker.sequence(source, out=values)
        target.fill(copied, -1)
        source.copy(values, copied, to_queue=target)
        source.fill(values, -2)
        stoker.transform(target, "x + 1", x=copied, out=copied)
        assert np.array_equal(target.download(copied), np.arange(1, count + 1)), (first, second)
        if first != second and count != 0:
            with pytest.raises(stoker.InvalidArgument, match="belongs to"):
                source.copy(values, copied, to_queue=source)


@on_cuda
def test_a_graph_keeps_another_librarys_array(queue):
    cupy = pytest.importorskip("cupy")
    out = queue.allocate(1000, np.float32)
    theirs = [queue.from_dlpack(cupy.ones(1000, "f4"))]
    graph = queue.capture(lambda: queue.copy(theirs.pop(), out))
    gc.collect()
    queue.finish()
    others = [cupy.zeros(1000, "f4") for _ in range(5)]
    cupy.cuda.runtime.deviceSynchronize()
    queue.replay(graph)
    assert (queue.download(out).min(), len(others)) == (1, 5)


TORCH_GRAPH = f"""import gc, sys, time, stoker, torch
if sys.argv[1] == "pooled":
    stoker.use_for_torch()
stream = torch.cuda.Stream()
queue = stoker.Queue.from_cuda_stream(stream)
pool, scale = queue.device.pool(), queue.device.kernel({SCALE!r}, "scale")
x = torch.ones(3_000_000, device="cuda")
total = torch.zeros(1, device="cuda")
torch.cuda.synchronize()
before = pool.statistics().live_bytes
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph, stream=stream):
    y = x + 1
    queue.launch(scale, len(y), y, 2)
    z = stoker.transform(queue, "y[i] + 1", y=queue.from_dlpack(y), size=len(y))
    total += torch.from_dlpack(stoker.maximum(queue, stoker.inclusive_scan(queue, z)[:10]))
    del y, z
    try:
        queue.finish()
    except stoker.InvalidArgument as error:
        print(error)
others = [queue.upload([7.0] * 1_500_000) for _ in range(3)]
for value in (1, 2, 3):
    x.fill_(value)
    graph.replay()
print(total.item(), all(queue.download(it).min() == 7 == queue.download(it).max() for it in others))
del graph, others
gc.collect()
queue.finish()
for _ in range(100):
    torch.cuda.synchronize()
    time.sleep(0.01)
print(pool.statistics().live_bytes - before < 100_000)"""


@on_cuda
@pytest.mark.parametrize("memory", ["pooled", "PyTorch's own"])
def test_stoker_works_inside_pytorchs_capture(run, device, memory):
    pytest.importorskip("torch")
    refusal, result, is_freed = run(sys.executable, "-c", TORCH_GRAPH, memory).stdout.splitlines()
    assert ("inside a capture" in refusal, result, is_freed) == (True, "210.0 True", "True")
