#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stoker::layer {

/// A hash of all that a driver's compiler could read for this source and these options, or nothing
/// if that cannot be known.
///
/// Which macros the driver defines is not known, and so neither is which `#include` it follows or
/// where it looks first. So every one is followed, to every place where the file could be.
std::optional<std::string> hash_build_inputs(std::string_view source, std::string_view options);

}  // namespace stoker::layer
