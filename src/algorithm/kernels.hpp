#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "stoker/device.hpp"

namespace stoker::algorithm {

/// The kernel `name` of the program that `build` starts. `variant` must tell that program from
/// every other one with a kernel of that name. Later calls find the kernel by it, which spares them
/// the work of putting a source together and hashing it: on a small input that would be most of a
/// call.
Kernel remembered_kernel(const Device& device, std::string_view name, std::string_view variant,
                         const std::function<Program()>& build);

}  // namespace stoker::algorithm
