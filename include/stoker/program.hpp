#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stoker/kernel.hpp"
#include "stoker/source.hpp"

namespace stoker {

/// One source, built or being built. A cheap handle, safe to share between threads.
class STOKER_API Program {
 public:
  /// Whether the build has ended, well or badly. Never blocks.
  [[nodiscard]] bool ready() const;
  /// Moves this build to the front, waits for it, and throws BuildError if it failed.
  void wait() const;
  /// The kernel of that name. It never blocks, so while the build is pending, errors come from the
  /// kernel's first use instead.
  [[nodiscard]] Kernel kernel(std::string_view name) const;
  /// Waits, and lists the kernels in the order of the source.
  [[nodiscard]] std::vector<std::string> kernel_names() const;
  /// Waits, and tells whether the program came from the disk cache.
  [[nodiscard]] bool from_cache() const;

 private:
  friend detail::Access;
  explicit Program(std::shared_ptr<detail::ProgramState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::ProgramState> state_;
};

}  // namespace stoker
