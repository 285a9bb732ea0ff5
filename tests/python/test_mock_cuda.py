"""The package on the real CUDA plug-in, over a driver that runs nothing."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def on_mock(run, mock_driver):
    folders = [str(mock_driver.parent), os.environ.get("LD_LIBRARY_PATH", "")]
    return lambda script: run(
        *(sys.executable, "-c", script),
        STOKER_DEVICE="cuda",
        MOCK_ARCHITECTURE=90,
        MOCK_DRIVER=13000,
        LD_LIBRARY_PATH=os.pathsep.join(folders),
    )


def test_the_cuda_array_interface_describes_a_view(on_mock):
    script = """import stoker
queue = stoker.Queue()
buffer = queue.allocate((5, 3), 'f8')
legacy = stoker.Queue.from_cuda_stream(0, queue.device).allocate(2, [('a', 'u1'), ('b', 'f4')])
views = buffer[2:], buffer[4][1], buffer[3:3], legacy
print((buffer.address, queue.cuda_stream, *(it.__cuda_array_interface__ for it in views)))"""
    address, stream, rows, number, empty, records = ast.literal_eval(on_mock(script).stdout)
    assert rows == {
        "version": 3,
        "shape": (3, 3),
        "typestr": "<f8",
        "descr": [("", "<f8")],
        "strides": None,
        "data": (address + 48, False),
        "stream": stream,
    }
    assert (number["shape"], number["data"][0]) == ((), address + 104)
    assert (empty["shape"], empty["data"][0]) == ((0, 3), 0)
    assert (records["typestr"], records["descr"]) == ("|V5", [("a", "|u1"), ("b", "<f4")])
    assert records["stream"] == 1


def test_the_exported_stream_follows_every_queue_that_used_the_buffer(on_mock):
    script = """import sys, stoker
first, second = stoker.Queue(), stoker.Queue()
buffer = first.allocate(5, 'f4')
second.fill(buffer, 1)
print('start', file=sys.stderr, flush=True)
print(buffer.__cuda_array_interface__['stream'], first.cuda_stream, second.cuda_stream)
print('order: the buffer is dropped', file=sys.stderr, flush=True)
del buffer"""
    done = on_mock(script)
    exported, first, second = done.stdout.split()
    assert exported == first
    order = re.findall("^order: (.*)", done.stderr.partition("start")[2], re.M)
    dropped = order.index("the buffer is dropped")
    waits = {f"{first} follows {second}", f"1 follows {first}", f"1 follows {second}"}
    assert set(order[:dropped]) == waits
    assert order[dropped + 1] == "the host follows every stream"


@pytest.mark.parametrize("has_error", [True, False])
def test_a_full_pool_throws_pytorchs_error_if_there_is_one(on_mock, tmp_path, has_error):
    source = Path(__file__).with_name("mock_torch.cpp")
    flags = ["-shared", "-fPIC", "-Wl,-soname,libc10.so", "-o", tmp_path / "libc10.so"]
    defines = ["-DWITH_OUT_OF_MEMORY_ERROR"] if has_error else []
    subprocess.run(["c++", *flags, *defines, source], check=True)
    script = """import ctypes, stoker
allocate = ctypes.CDLL(stoker._core.__file__).stoker_torch_allocate
for size in 2**40, 1000:
    ctypes.CDLL('./libc10.so').allocate_with(allocate, ctypes.c_size_t(size))"""
    printed = on_mock(script).stdout.splitlines()
    if has_error:
        assert printed == ["PyTorch's error: CUDA out of memory.", "destroyed", "allocated"]
    else:
        assert re.match("another error: .*cannot allocate", printed[0])
        assert printed[-1] == "allocated"
