#pragma once

#include <span>

#include "device/launch/geometry.hpp"
#include "device/program/program_state.hpp"
#include "stoker/argument.hpp"
#include "stoker/range.hpp"

/// What a launch checks before it reaches the driver. Each throws InvalidArgument.
namespace stoker::detail {

void check_arguments(const ResolvedKernel& kernel, const DeviceState& device,
                     std::span<const Argument> arguments);

void check_range(const ResolvedKernel& kernel, const Range& range);

/// The group that the caller or the kernel fixes. Empty if Stoker may choose it.
std::optional<Shape> fixed_group(const ResolvedKernel& kernel, const DeviceState& device,
                                 const Range& range, const Group* given);

}  // namespace stoker::detail
