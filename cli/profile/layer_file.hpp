#pragma once

#include <cstdint>

#include "profile/process_files.hpp"
#include "profile/trace_writer.hpp"

namespace stoker::cli {

/// Turns one process's records into events of the process `pid`. Returns how many there were.
std::size_t convert_layer_file(const ProcessFile& file, std::int64_t pid, TraceWriter& trace);

}  // namespace stoker::cli
