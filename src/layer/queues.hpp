#pragma once

#include <cstdint>
#include <string_view>

#include "layer/dispatch.hpp"
#include "profile_records.hpp"

/// The program's queues, on which the layer turns profiling on and hides that it has.
namespace stoker::layer {

/// Records a command that the driver has just accepted. `event` is the driver's event for it, and
/// `is_shared` tells that the program holds that event too.
void record_command(cl_command_queue queue, records::Submitted command, std::string_view name,
                    cl_event event, bool is_shared);

/// Writes the times of every queue's finished commands.
void collect_times();

}  // namespace stoker::layer
