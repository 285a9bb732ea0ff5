#pragma once

#include <string>
#include <string_view>

namespace stoker {

/// A 128-bit hash, as 32 hexadecimal digits.
std::string hash(std::string_view bytes);

}  // namespace stoker
