#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "algorithm/shape.hpp"

namespace stoker::algorithm {

/// An algorithm's program: defines, then kernels/prelude.cl, then some of the other files there. A
/// kernel's name and the defines must together tell which files those are.
class KernelSource {
 public:
  KernelSource(const Call& call, const Shape& shape, std::initializer_list<std::string_view> files);

  template <class Value>
  KernelSource& define(std::string_view name, const Value& value) {
    fmt::format_to(std::back_inserter(defines_), "#define {} {}\n", name, value);
    return *this;
  }
  KernelSource& define(std::string_view name, NumberType type) {
    return define(name, kernel_type(type));
  }
  KernelSource& define(std::string_view name, bool flag) { return define(name, flag ? 1 : 0); }
  /// For a file that only some variants need. It comes before the others.
  KernelSource& include_first(std::string_view file);

  [[nodiscard]] const std::string& defines() const { return defines_; }
  [[nodiscard]] std::string text() const;
  /// Starts the build, or finds it.
  [[nodiscard]] Program build() const;
  /// Waits for the build, the first time.
  [[nodiscard]] Kernel kernel(std::string_view name) const;

 private:
  Device device_;
  std::vector<std::string_view> files_;
  std::string defines_;
};

/// Launches a kernel that has one item for each element, in groups of a fixed size. These kernels
/// gain little from tuning, and a CPU's driver would compile one again for each group tried.
void launch_each(const Call& call, const Kernel& kernel, std::size_t count,
                 std::initializer_list<Argument> arguments);

}  // namespace stoker::algorithm
