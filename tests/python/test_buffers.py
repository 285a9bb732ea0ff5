"""A Buffer's views, and its way to NumPy."""

import numpy as np
import pytest

import stoker

VALUES = np.arange(24, dtype=np.int16).reshape(4, 2, 3)
SLOW_COUNT = """kernel void count(global uint* out, uint rounds) {
  uint state = 0;
  for (uint round = 0; round < rounds; ++round) state = state * state + round;
  *out = state | 1; }"""


@pytest.fixture(params=["device", "pinned"])
def buffer(request, queue):
    on_device = queue.upload(VALUES)
    if request.param == "device":
        return on_device
    pinned = queue.allocate_host(VALUES.shape, VALUES.dtype)
    queue.copy(on_device, pinned)
    return pinned


def test_views_are_those_of_numpy(buffer):
    for view in [
        lambda it: it[1],
        lambda it: it[np.int64(-4)],
        lambda it: it[3][1][-1],
        lambda it: it[1:-1][1],
        lambda it: it[9:],
        lambda it: it[3:1].reshape(-1, 2),
        lambda it: it.reshape(-1),
        lambda it: it.reshape(3, -1, 2)[2],
        lambda it: it[1:].reshape((2, 9))[1][3:],
        lambda it: it[2][0][1:2].reshape(()),
    ]:
        np.testing.assert_array_equal(np.asarray(view(buffer)), view(VALUES), strict=True)
    assert [row.to_numpy().tolist() for row in buffer] == VALUES.tolist()


def test_a_view_shares_the_memory_and_keeps_it(queue):
    whole = queue.upload(VALUES)
    queue.fill(whole.reshape(6, 4)[1], -1)
    first = whole[0]
    del whole
    queue.fill(queue.allocate(VALUES.shape, VALUES.dtype), 9)
    assert first.to_numpy().tolist() == [[0, 1, 2], [3, -1, -1]]


def test_a_bad_view_says_why(buffer):
    for index in (4, -5, 2**70):
        with pytest.raises(IndexError, match=r"no row|cannot fit"):
            buffer[index]
    for index in (True, 1.0, None, (0, 1), [0], ...):
        with pytest.raises(TypeError, match="one integer or slice"):
            buffer[index]
    with pytest.raises(TypeError, match="no rows"):
        buffer[0][0][0][0]
    for shape in [(5, -1), (25,), (-1, -1), (0, -1), (2**62, 2**62)]:
        with pytest.raises(stoker.InvalidArgument, match=r"size 24|one unknown"):
            buffer.reshape(shape)


def test_numpy_gets_a_copy_only_where_it_must(buffer):
    assert np.asarray(buffer, np.float32).tolist() == VALUES.tolist()
    np.array(buffer)[0] = -1
    np.testing.assert_array_equal(buffer, VALUES)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(buffer, np.float32, copy=False)
    if buffer.pinned:
        assert np.asarray(buffer, copy=False).ctypes.data == buffer.address
    else:
        with pytest.raises(ValueError, match="without a copy"):
            np.asarray(buffer, copy=False)


def test_records_reach_numpy(queue):
    records = np.array([(1, 2.5), (3, 4.5)], [("count", "i4"), ("weight", "f4")])
    np.testing.assert_array_equal(np.asarray(queue.upload(records)), records, strict=True)


def test_numpy_waits_for_work_on_another_queue(queue):
    out = queue.upload(np.zeros(1, np.uint32))
    queue.finish()
    stoker.Queue(queue.device).launch(queue.device.kernel(SLOW_COUNT, "count"), 1, out, 20_000_000)
    assert np.asarray(out)[0] != 0


def test_only_cudas_device_memory_has_the_cuda_array_interface(buffer, device):
    assert hasattr(buffer, "__cuda_array_interface__") == (device == "cuda" and not buffer.pinned)
