"""Sharing CUDA memory with PyTorch and CuPy."""

import contextlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import stoker

pytestmark = pytest.mark.parametrize("device", ["cuda"], indirect=True)

COUNT = 1 << 20
SLOW_ADD = """kernel void add(global float* v, int times) {
  for (int round = 0; round < times; ++round) v[get_global_id(0)] += 1; }"""
TIMES = 200_000


@pytest.fixture(params=["torch", "torch on a stream", "cupy", "cupy on a stream"])
def library(request, device):
    module = pytest.importorskip(request.param.split()[0])
    stream = module.cuda.Stream() if "stream" in request.param else contextlib.nullcontext()
    if request.param == "torch on a stream":
        stream = module.cuda.stream(stream)
    with stream:
        yield module


def zeros(library):
    on_gpu = {"device": "cuda"} if library.__name__ == "torch" else {}
    return library.zeros(COUNT, dtype=library.float32, **on_gpu)


def test_a_buffer_is_shared_in_order_and_outlives_its_name(queue, library):
    buffer = queue.upload(np.zeros((2, COUNT // 2), "f4"))
    queue.launch(queue.device.kernel(SLOW_ADD, "add"), COUNT, buffer, TIMES)
    theirs = library.from_dlpack(buffer)
    assert theirs.__cuda_array_interface__["data"][0] == buffer.address
    del buffer
    for _ in range(200):
        theirs += 1
    least = theirs.min()
    del theirs
    queue.fill(queue.allocate(COUNT, "f4"), -1)
    assert float(least) == TIMES + 200


def test_the_cuda_array_interface_is_shared_in_order(queue, library):
    buffer = queue.upload(np.zeros((2, COUNT // 2), "f4"))
    stoker.Queue(queue.device).launch(queue.device.kernel(SLOW_ADD, "add"), COUNT, buffer, TIMES)
    row = SimpleNamespace(__cuda_array_interface__=buffer[1].__cuda_array_interface__)
    if library.__name__ == "torch":
        library.cuda.current_stream().wait_stream(library.cuda.default_stream())
        theirs = library.as_tensor(row, device="cuda")
    else:
        theirs = library.asarray(row)
    assert theirs.__cuda_array_interface__["data"][0] == buffer[1].address
    assert float(theirs.min()) == TIMES


def test_their_array_is_an_argument_and_is_kept_while_in_use(queue, library):
    add = queue.device.kernel(SLOW_ADD, "add")
    theirs = zeros(library) + 5
    queue.launch(add, COUNT, theirs, TIMES)
    ours, result = queue.from_dlpack(theirs), queue.allocate(COUNT, "f4")
    assert ours.address == theirs.__cuda_array_interface__["data"][0]
    queue.copy(ours, result)
    del theirs, ours
    others = [zeros(library) for _ in range(3)]
    assert (queue.download(result) == TIMES + 5).all()
    assert all(float(other.max()) == 0 for other in others)
    with pytest.raises(stoker.InvalidArgument, match="contiguous"):
        queue.from_dlpack(others[0][::2])


def test_their_stream_is_a_queue(queue, library):
    cuda = library.cuda
    stream = cuda.current_stream() if library.__name__ == "torch" else cuda.get_current_stream()
    theirs = zeros(library)
    stoker.Queue.from_cuda_stream(stream).launch(
        queue.device.kernel(SLOW_ADD, "add"), COUNT, theirs, TIMES
    )
    assert float(theirs.min()) == TIMES


@pytest.mark.parametrize(
    ("name", "work"),
    [
        (
            "torch",
            "a = torch.ones(999, 999, device='cuda', requires_grad=True)\n"
            "(a @ a).sum().backward()\n"
            "a.grad.record_stream(torch.cuda.Stream()); assert a.grad.min() == 1998",
        ),
        (
            "cupy",
            "a = cupy.ones((999, 999), 'f4')\nwith cupy.cuda.Stream(): assert (a @ a).min() == 999",
        ),
    ],
)
def test_the_pool_is_their_allocator(run, device, name, work):
    pytest.importorskip(name)
    script = f"""import gc, stoker, {name}
stoker.use_for_{name}()
{work}
pool = stoker.Device.select('cuda').pool()
held = pool.statistics().live_bytes
del a
gc.collect()
assert held - pool.statistics().live_bytes >= 999 * 999 * 4"""
    run(sys.executable, "-c", script)


def test_a_full_pool_raises_pytorchs_own_error(run, device):
    pytest.importorskip("torch")
    script = """import stoker, torch
stoker.use_for_torch()
try:
    torch.empty(2**45, device='cuda')
except torch.OutOfMemoryError as error:
    print(error)
assert torch.ones(5, device='cuda').sum() == 5"""
    assert "CUDA out of memory." in run(sys.executable, "-c", script).stdout


def test_trees_take_and_give_the_librarys_arrays(queue, library):
    from stoker import boost

    data = np.random.default_rng(0).normal(size=(5000, 3)).astype(np.float32)
    theirs = library.from_dlpack(queue.upload(data))
    booster = boost.train({}, boost.DMatrix(theirs, theirs[:, 1]), 3)
    assert booster.save_raw() == boost.train({}, boost.DMatrix(data, data[:, 1]), 3).save_raw()
    predicted = booster.predict(theirs)
    assert type(predicted) is type(theirs)
    assert predicted.tolist() == booster.predict(data).tolist()
