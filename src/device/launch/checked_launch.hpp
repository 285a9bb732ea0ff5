#pragma once

#include <functional>
#include <optional>
#include <span>

#include "device/launch/geometry.hpp"
#include "device/program/program_state.hpp"
#include "stoker/argument.hpp"
#include "stoker/range.hpp"

namespace stoker::detail {

class Submission;

/// A launch that has passed every check, and has at least one item. A queue submits it, the tuner
/// times it, and a graph stores it, with what its members refer to.
struct CheckedLaunch {
  KernelState& kernel;
  const Range& range;
  std::optional<Shape> group;  ///< empty if the tuner chooses it
  std::span<const Argument> arguments;
};

void run(Submission& submission, const CheckedLaunch& launch);

/// Calls `visit` with each launch that a driver would be given for it, in groups of this shape.
void for_each_driver_launch(Submission& submission, const CheckedLaunch& launch, const Shape& group,
                            const std::function<void(const backend::Launch&)>& visit);

/// Whether it needs something of the driver's that is made anew each time, such as a sub-buffer.
bool needs_preparation(const DeviceState& device, const CheckedLaunch& launch);

}  // namespace stoker::detail
