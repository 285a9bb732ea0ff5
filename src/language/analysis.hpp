#pragma once

#include <string_view>
#include <vector>

#include "language/signature.hpp"
#include "language/syntax.hpp"

namespace stoker::language {

/// The kernels of OpenCL C source, in order.
std::vector<Signature> portable_signatures(const Syntax& syntax);

/// The `__global__` functions of CUDA C++ source, in order.
std::vector<Signature> cuda_signatures(const Syntax& syntax);

/// Whether an identifier lets a kernel see how its items are grouped.
bool reveals_groups(std::string_view identifier);

}  // namespace stoker::language
