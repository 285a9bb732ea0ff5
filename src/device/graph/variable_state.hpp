#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "stoker/variable.hpp"

namespace stoker::detail {

struct VariableState {
  explicit VariableState(NumberType its_type) : type(its_type) {}

  /// The present value, as a kernel takes it.
  [[nodiscard]] std::string bytes() const;

  const NumberType type;
  std::atomic<std::uint64_t> bits{0};
};

}  // namespace stoker::detail
