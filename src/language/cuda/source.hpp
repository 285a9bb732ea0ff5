#pragma once

#include <set>
#include <string>
#include <vector>

#include "language/c/tree.hpp"
#include "language/signature.hpp"

namespace stoker::language::cuda {

/// A unit in CUDA C++. It stands after the parts of library/ that it uses, and after its helpers.
struct Source {
  std::string text;  ///< each kernel is called by its `placeholder`
  /// Functions on vectors. They use no type of the unit's own, so that a batch can share them.
  std::set<std::string> helpers;
  std::set<std::string> library_names;
};

/// Takes the signatures of the unit's kernels, and completes them: a kernel that needs what CUDA
/// lacks gets its refusal and is left out.
Source write(const c::Unit& unit, std::vector<Signature>& kernels);

}  // namespace stoker::language::cuda
