"""Calls from a batcher's callbacks, and exits while other threads still work."""

import sys
import threading
from concurrent.futures import Future

import pytest

import stoker

TYPES = {"input_shape": [], "input_dtype": "i4", "output_shape": [], "output_dtype": "i4"}
PATIENCE = 60


def echo(queue, inputs, outputs, count):
    queue.copy(inputs[:count], outputs[:count])


def in_a_results_callback(call):
    """What `call(batcher)` returns or raises on the thread that answers a batcher's requests."""
    held, outcome = threading.Event(), Future()

    def work(*arguments):
        # A request that is submitted by the work has its callback before it can be answered.
        if not held.is_set():
            held.set()
            batcher.submit(0).add_done_callback(callback)
        echo(*arguments)

    def callback(_):
        try:
            outcome.set_result(call(batcher))
        except stoker.Error as error:
            outcome.set_exception(error)

    batcher = stoker.Batcher(stoker.Device.select(), work, max_batch=2, max_batches=1, **TYPES)
    batcher.submit(0)
    outcome.exception(PATIENCE)
    batcher.close()
    return outcome.result()


def test_a_callback_may_submit_to_its_full_batcher_and_close_it():
    def submit_and_close(batcher):
        answers = [batcher.submit(number) for number in range(50)]
        refused = batcher.try_submit(0)
        batcher.close()
        return answers, refused

    answers, refused = in_a_results_callback(submit_and_close)
    assert ([answer.result(0) for answer in answers], refused) == (list(range(50)), None)


@pytest.mark.parametrize("wait", ["result", "exception"])
def test_a_callback_that_waits_for_its_own_batcher_is_told(wait):
    with pytest.raises(stoker.InvalidArgument, match="callback cannot wait"):
        in_a_results_callback(lambda batcher: getattr(batcher.submit(1), wait)())


def test_a_callback_may_wait_for_another_batcher():
    with stoker.Batcher(stoker.Device.select(), echo, max_batch=1, **TYPES) as other:
        answer = in_a_results_callback(lambda _: [other.submit(n) for n in range(20)][-1].result())
    assert answer == 19


def test_work_on_the_main_thread_may_close_its_batcher():
    def work(*arguments):
        batcher.close()
        echo(*arguments)

    batcher = stoker.Batcher(stoker.Device.select(), work, **TYPES)
    assert batcher.submit(5).result(PATIENCE) == 5


DAEMONS = """import sys, threading, time, numpy as np, stoker.boost
device = stoker.Device.select()
bump = device.kernel("kernel void bump(global int* v) { ++v[get_global_id(0)]; }", "bump")
types = dict(input_shape=[], input_dtype="i4", output_shape=[], output_dtype="i4")
class Slow:
    def __array__(self, *_, **__):
        time.sleep(0.001)
        return np.ones(3)
def transfer(queue):
    values = queue.upload(np.ones(100_000, "i4"))
    queue.launch(bump, 1000, values)
    queue.download(values)
def call_back(queue):
    queue.upload(Slow())
def make_queues(queue):
    stoker.Queue(device).allocate(1 << 20, "i4")
def batch(queue):
    with stoker.Batcher(device, lambda *_: time.sleep(0.001), **types) as batcher:
        [batcher.submit(1) for _ in range(9)]
def parse_models(queue):
    # In a callback, so that the thread's stack passes through both extension modules.
    def work(*_):
        for _ in range(1000):
            try:
                stoker.boost.Booster(model_file=b"{" * 100)
            except stoker.Error:
                pass
    with stoker.Batcher(device, work, **types) as batcher:
        batcher.submit(1)
def meet(queue):
    stoker.Communicator.meet(0, 2, {}.get, {}.get)
def loop(step, started):
    queue = stoker.Queue(device)
    started.set()
    try:
        while True:
            step(queue)
    except stoker.Error:
        pass
for step in (transfer, transfer, call_back, make_queues, batch, parse_models, meet):
    started = threading.Event()
    threading.Thread(target=loop, args=(step, started), daemon=True).start()
    started.wait()
time.sleep(0.3)
sys.exit(7)"""


def test_python_exits_with_its_own_status_while_daemon_threads_work(run, device):
    for _ in range(2):
        assert run(sys.executable, "-c", DAEMONS, status=7, STOKER_DEVICE=device).stderr == ""


def test_an_exit_waits_for_builds_although_the_main_thread_never_used_stoker(run, tmp_path):
    script = """import sys, threading
built = threading.Event()
def work():
    import stoker
    for number in range(1000):
        source = "kernel void set(global int* v) { v[get_global_id(0)] = %d; }" % number
        stoker.Device.select("opencl:cpu").kernel(source, "set")
        built.set()
threading.Thread(target=work, daemon=True).start()
built.wait()
sys.exit(7)"""
    cold = {"STOKER_CACHE_DIR": tmp_path, "POCL_CACHE_DIR": tmp_path}
    assert run(sys.executable, "-c", script, status=7, **cold).stderr == ""
