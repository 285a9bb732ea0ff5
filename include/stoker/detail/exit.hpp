#pragma once

#include "stoker/detail/export.hpp"

namespace stoker::detail {

/// Call on the main thread if the library was loaded on another. Stoker then ends its builds and
/// drains its queues as that thread exits, before any driver's static objects are destroyed.
STOKER_API void watch_main_thread();

}  // namespace stoker::detail
