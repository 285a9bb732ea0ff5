#pragma once

#include "layer/dispatch.hpp"

namespace stoker::layer {

/// Whether the program's last build was served from the cache.
bool is_from_cache(cl_program program);

}  // namespace stoker::layer
