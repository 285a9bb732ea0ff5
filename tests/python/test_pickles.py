import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stoker

SET = "kernel void set(global int* out) { out[0] = VALUE; }"
WORKER = """
import pickle, sys, stoker
kernel, program = pickle.load(sys.stdin.buffer)
assert pickle.loads(pickle.dumps(kernel)).name == "set"
assert "OpenCL" not in open("/proc/self/maps").read(), "unpickling has loaded a driver"
queue = stoker.Queue()
for each in (kernel, program.kernel("set")):
    out = queue.allocate(1, "i4")
    queue.launch(each, 1, out)
    print(queue.download(out)[0])
"""


def value_set_by(kernel, queue):
    out = queue.allocate(1, np.int32)
    queue.launch(kernel, 1, out)
    return queue.download(out)[0]


def test_a_kernel_runs_in_another_process_and_folder(tmp_path, monkeypatch):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/far.h").write_text("#define FAR 30")
    (tmp_path / "near.h").write_text("#define VALUE (100 + FAR + LAST)")
    (tmp_path / "set.cl").write_bytes(
        b'// \xe9\n#include "near.h"\n#include <far.h>\n' + SET.encode()
    )
    monkeypatch.chdir(tmp_path)
    device = stoker.Device.select()
    program = device.build(Path("set.cl"), defines={"LAST": 7}, include_dirs=["include"])
    program.wait()
    monkeypatch.chdir("/")
    sent = pickle.dumps((program.kernel("set"), program))
    assert subprocess.check_output([sys.executable, "-c", WORKER], input=sent) == b"137\n137\n"

    (tmp_path / "include/far.h").write_text("#define FAR 40")
    with pytest.raises(stoker.Error, match=r"far\.h, which is missing here, or has changed"):
        value_set_by(pickle.loads(sent)[0], stoker.Queue())


def test_an_unpickled_kernel_runs_on_the_device_of_its_queue(queue):
    kernel = stoker.Device.select("opencl:cpu").kernel(SET, "set", defines={"VALUE": 5})
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        again = pickle.loads(pickle.dumps(kernel, protocol))
        assert value_set_by(again, queue) == value_set_by(again, stoker.Queue()) == 5
    assert copy.deepcopy(kernel).signature == kernel.signature


def test_a_search_result_pickles():
    queue = stoker.Queue()
    tuned = stoker.autotune(queue, "pickled", {"VALUE": [3]}, lambda *_: None, source=SET)
    again = pickle.loads(pickle.dumps(tuned))
    assert (again.trials, value_set_by(again.program.kernel("set"), queue)) == (tuned.trials, 3)


def attributes(value):
    if isinstance(value, list):
        return [attributes(it) for it in value]
    names = [name for name, it in vars(type(value)).items() if isinstance(it, property)]
    is_stokers = type(value).__module__.startswith("stoker")
    return {name: attributes(getattr(value, name)) for name in names} if is_stokers else value


def test_plain_values_keep_every_attribute():
    queue = stoker.Queue()
    device, buffer = queue.device, queue.allocate(3, "i4", tag="kept")
    values = [
        *(device, device.info, device.pool().statistics(), device.pool().owners()),
        *(stoker.survey(), stoker.place(), stoker.this_rank(), stoker.cache_info()),
        *(stoker.Local(12), stoker.Source("text", "name.cu", "cuda")),
    ]
    assert attributes(pickle.loads(pickle.dumps(values))) == attributes(values)
    assert pickle.loads(pickle.dumps(device)) == device
    for own in (queue, buffer, queue.record(), device.pool()):
        with pytest.raises(TypeError, match="belongs to its process"):
            pickle.dumps(own)


def test_a_newer_or_damaged_pickle_is_refused():
    make, arguments, (version, fields) = stoker.Source("text").__reduce__()
    for state, cause in [
        ((version + 1, fields), "upgrade"),
        ((version, {}), "damaged"),
        ((version, fields | {"text": 1}), "damaged"),
        ((version, fields | {"language": 9}), "unknown language"),
        ("state", "damaged"),
    ]:
        with pytest.raises(stoker.Error, match=cause):
            make(*arguments).__setstate__(state)
