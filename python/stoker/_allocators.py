"""Stoker's pool as the allocator of other libraries."""

import ctypes
import weakref
from typing import Any

from stoker import _core


def use_for_torch() -> None:
    """Makes PyTorch take its CUDA memory from the pool. Call it before PyTorch first uses a GPU."""
    import torch

    allocator = torch.cuda.memory.CUDAPluggableAllocator(
        _core.__file__, "stoker_torch_allocate", "stoker_torch_free"
    )
    record_stream = ctypes.CDLL(_core.__file__).stoker_torch_record_stream
    allocator.allocator().set_record_stream_fn(ctypes.cast(record_stream, ctypes.c_void_p).value)
    torch.cuda.memory.change_current_allocator(allocator)


def use_for_cupy() -> None:
    """Makes CuPy take the device memory of new arrays from the pool."""
    import cupy

    # A queue keeps its stream, and a buffer its queue.
    queues = weakref.WeakValueDictionary[tuple[int, int], _core.Queue]()
    latest: list[_core.Queue] = []

    def allocate(size: int) -> Any:
        number, stream = cupy.cuda.runtime.getDevice(), cupy.cuda.get_current_stream()
        queue = queues.get((number, stream.ptr))
        if queue is None:
            queue = _core.Queue.from_cuda_stream(stream, _core.Device.select(f"cuda:{number}"))
            queues[number, stream.ptr] = queue
            latest[:] = [queue]
        buffer = queue.allocate(size, "u1", tag="CuPy")
        memory = cupy.cuda.UnownedMemory(buffer.address, size, buffer, number)
        return cupy.cuda.MemoryPointer(memory, 0)

    cupy.cuda.set_allocator(allocate)
