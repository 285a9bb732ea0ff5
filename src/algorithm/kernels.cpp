#include "algorithm/kernels.hpp"

#include <fmt/format.h>

#include <mutex>
#include <unordered_map>

#include "stoker/detail/access.hpp"

namespace stoker::algorithm {
namespace {

/// A program may make up any number of expressions. A kernel that is forgotten is still in the
/// cache of builds.
constexpr std::size_t kMostRemembered = 2048;

struct Remembered {
  std::mutex mutex;
  std::unordered_map<std::string, Kernel> kernels;
};

}  // namespace

Kernel remembered_kernel(const Device& device, std::string_view name, std::string_view variant,
                         const std::function<Program()>& build) {
  static auto* const remembered = new Remembered;
  std::string key = fmt::format("{} {} {}", fmt::ptr(detail::Access::state(device)), name, variant);
  {
    const std::lock_guard lock(remembered->mutex);
    if (const auto known = remembered->kernels.find(key); known != remembered->kernels.end())
      return known->second;
  }
  const Program program = build();
  program.wait();
  Kernel kernel = program.kernel(name);
  const std::lock_guard lock(remembered->mutex);
  if (remembered->kernels.size() == kMostRemembered) remembered->kernels.clear();
  remembered->kernels.emplace(std::move(key), kernel);
  return kernel;
}

}  // namespace stoker::algorithm
