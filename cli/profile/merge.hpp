#pragma once

#include <cstddef>
#include <filesystem>

#include "profile/trace_writer.hpp"

namespace stoker::cli {

/// Adds a track for each process that has left files in `folder`. Returns the number of events.
std::size_t merge_processes(const std::filesystem::path& folder, TraceWriter& trace);

}  // namespace stoker::cli
