"""The uses that need an NVIDIA GPU, PyTorch and CuPy."""

import cupy
import torch

import stoker

# Use of: use_for_torch
stoker.use_for_torch()
tensor = torch.ones(1000, device="cuda")

# Use of: use_for_cupy
stoker.use_for_cupy()
array = cupy.ones(1000)

# Use of: Queue.from_cuda_stream, Queue.from_dlpack
queue = stoker.Queue.from_cuda_stream(torch.cuda.current_stream())
assert queue.download(stoker.sum(queue, queue.from_dlpack(tensor)))[0] == 1000
