#include "algorithm/kernel_source.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "algorithm/kernels.hpp"
#include "device/device_state.hpp"
#include "embedded/algorithm.hpp"

namespace stoker::algorithm {

KernelSource::KernelSource(const Call& call, const Shape& shape,
                           std::initializer_list<std::string_view> files)
    : device_(call.queue().device()), files_(files) {
  constexpr std::size_t kUsualLength = 512;
  defines_.reserve(kUsualLength);
  define("WIDE", shape.is_wide).define("GROUP", shape.group);
}

KernelSource& KernelSource::define(std::string_view name, std::string_view value) {
  defines_.append("#define ").append(name).append(1, ' ').append(value).push_back('\n');
  return *this;
}

KernelSource& KernelSource::include_first(std::string_view file) {
  files_.insert(files_.begin(), file);
  return *this;
}

std::string KernelSource::text() const {
  return fmt::format("{}{}{}", defines_, embedded::prelude_cl, fmt::join(files_, ""));
}

Program KernelSource::build() const {
  const bool has_exact_division =
      detail::Access::state(device_)->description.target.features.has_exact_division;
  return device_.build({text(), "stoker/algorithm.cl"},
                       {.math = has_exact_division ? Math::strict : Math::standard});
}

Kernel KernelSource::kernel(std::string_view name, const std::function<void()>& meanwhile) const {
  return remembered_kernel(device_, name, defines_, [&] {
    Program program = build();
    if (meanwhile && !program.ready()) meanwhile();
    return program;
  });
}

void launch_each(const Call& call, const Kernel& kernel, std::size_t count,
                 std::initializer_list<Argument> arguments) {
  constexpr std::size_t kGroup = 256;
  call.queue().launch_list(kernel, {count}, Group{std::min(kGroup, kernel.max_group_size())},
                           arguments);
}

}  // namespace stoker::algorithm
