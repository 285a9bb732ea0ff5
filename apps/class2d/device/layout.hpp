#pragma once

#include <cstdint>

namespace stoker::class2d::layout {

using uint = std::uint32_t;

#include "device/layout.h"

}  // namespace stoker::class2d::layout
