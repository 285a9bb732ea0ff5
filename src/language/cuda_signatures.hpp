#pragma once

#include <vector>

#include "language/signature.hpp"
#include "language/syntax.hpp"

namespace stoker::language {

/// The `__global__` functions of preprocessed CUDA C++, in order. A parameter's type is known only
/// if it is spelled as a plain number or a pointer to one.
std::vector<Signature> cuda_signatures(const Syntax& syntax);

/// The kernels that the compiler made, with the names and types that Stoker read in the source
/// wherever the two agree. They differ if the source depends on macros that only NVRTC knows.
std::vector<Signature> reconcile(std::vector<Signature> compiled,
                                 const std::vector<Signature>& read);

}  // namespace stoker::language
