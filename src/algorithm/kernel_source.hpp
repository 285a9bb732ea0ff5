#pragma once

#include <fmt/format.h>

#include <concepts>
#include <functional>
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

  KernelSource& define(std::string_view name, std::string_view value);
  template <std::integral Whole>
  KernelSource& define(std::string_view name, Whole value) {
    return define(name, std::string_view(fmt::format_int(+value).c_str()));
  }
  KernelSource& define(std::string_view name, NumberType type) {
    return define(name, kernel_type(type));
  }
  /// For a file that only some variants need. It comes before the others.
  KernelSource& include_first(std::string_view file);

  [[nodiscard]] const std::string& defines() const { return defines_; }
  [[nodiscard]] std::string text() const;
  /// Starts the build, or finds it.
  [[nodiscard]] Program build() const;
  /// Waits for the build, the first time. Before it has to wait, it calls `meanwhile`.
  [[nodiscard]] Kernel kernel(std::string_view name,
                              const std::function<void()>& meanwhile = {}) const;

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
