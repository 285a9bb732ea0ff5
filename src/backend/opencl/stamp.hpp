#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "backend/backend.hpp"
#include "backend/opencl/api.hpp"

namespace stoker::backend::opencl {

/// When an event completed, by the host's clock. It times work on a queue that is not profiled,
/// and costs that queue's other commands nothing.
class Stamp {
 public:
  /// A null event is complete now.
  Stamp(cl_event event, std::string_view device);

  /// The driver may tell a moment after the event itself shows as complete.
  [[nodiscard]] bool is_set() const { return *nanoseconds_ != 0; }
  /// Waits until both are set.
  [[nodiscard]] Interval since(const Stamp& origin) const;

 private:
  std::shared_ptr<std::atomic<std::int64_t>> nanoseconds_;
};

}  // namespace stoker::backend::opencl
