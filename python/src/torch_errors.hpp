#pragma once

namespace stoker::python {

/// Throws PyTorch's `c10::OutOfMemoryError`, which Python sees as `torch.OutOfMemoryError` and on
/// which PyTorch's own C++ tries again with less memory. Returns if no PyTorch in this process has
/// what that takes.
void throw_torch_out_of_memory_if_possible(const char* message);

}  // namespace stoker::python
