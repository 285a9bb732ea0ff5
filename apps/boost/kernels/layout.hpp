#pragma once

#include <cstdint>

namespace stoker::boost::layout {

using uint = std::uint32_t;
using ulong = std::uint64_t;
static_assert(sizeof(long) == sizeof(ulong));

#include "kernels/layout.h"

}  // namespace stoker::boost::layout
