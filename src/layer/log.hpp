#pragma once

#include <cstdint>
#include <string_view>

#include "layer/dispatch.hpp"
#include "profile_records.hpp"

/// This process's file of records. A forked child starts one of its own. Thread-safe.
namespace stoker::layer::log {

using records::Category;

/// Makes the file, which also tells `stoker profile` that the layer was loaded.
void open();

/// Returns the number by which commands name the queue.
std::uint32_t add_queue(std::string_view device);

/// A call of this thread that ends now.
void call(Category category, std::string_view name, std::int64_t start, std::int64_t bytes = 0);

/// Fills in the command's name, thread and id, and returns the id.
std::uint64_t submitted(records::Submitted command, std::string_view name);

void ran(const records::Ran& command);

}  // namespace stoker::layer::log
