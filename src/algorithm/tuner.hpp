#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "algorithm/kernel_source.hpp"

namespace stoker::algorithm {

/// A parameter of an algorithm. None of its values changes a result, and the first is the default.
struct Choices {
  std::string_view name;
  std::vector<std::size_t> values;
  bool is_define;  ///< of the source, so that each value is a build of its own
};

/// The work of one call.
struct Workload {
  std::size_t elements;
  std::size_t segments = 1;
};

using Submit = std::function<void(const KernelSource& source, std::size_t value)>;

/// Calls `submit` once, with the tuner's choice. Like the tuner of groups it times the calls that
/// the program makes anyway, never adds one, and keeps its result in the store. It builds a
/// candidate in the background, and uses the default until that is ready.
void run_tuned(const Call& call, KernelSource source, const Choices& choices, Workload workload,
               const Submit& submit);

}  // namespace stoker::algorithm
