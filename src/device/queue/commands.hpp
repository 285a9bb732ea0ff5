#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "device/launch/checked_launch.hpp"
#include "stoker/kernel.hpp"

/// All that a queue can be given, as values that have been checked and can be kept.
namespace stoker::detail {

struct StoredLaunch {
  [[nodiscard]] CheckedLaunch checked() const {
    return {*Access::state(kernel), range, group, arguments};
  }

  Kernel kernel;
  Range range;
  std::optional<Shape> group;
  std::vector<Argument> arguments;
};

struct Copy {
  backend::Direction direction;
  Memory from;
  Memory to;
};

struct Fill {
  Memory to;
  std::string pattern;  ///< of 1, 2 or 4 bytes, for which `to` is aligned
};

/// The work of a library, such as cuBLAS, on the driver's own queue.
struct LibraryCall {
  std::string name;
  std::vector<Memory> buffers;
  /// It gets the places of the buffers, and owns all else that it uses.
  std::function<void(void* native, std::span<const backend::Place> places)> work;
};

/// Work for which the host must do something each time, such as meeting other ranks.
struct HostCall {
  std::vector<Memory> buffers;
  /// It owns all that it uses but the buffers.
  std::function<void(const Queue& queue, std::span<const Memory> buffers)> work;
};

using Command = std::variant<StoredLaunch, Copy, Fill, LibraryCall, HostCall>;

/// Runs the command, or hands it to the capture that is under way.
void submit(const Queue& queue, const Command& command);

/// Each run of memory that it uses and that a graph may replace. Those of images are not among
/// them.
std::vector<Memory*> buffers_of(Command& command);

/// The call's work, bound to the places of its buffers.
backend::NativeWork bind(Submission& submission, const LibraryCall& call);

}  // namespace stoker::detail
