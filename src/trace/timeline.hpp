#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

/// The file that STOKER_TRACE names, in the Chrome trace format. Events stream to a temporary file,
/// which takes the final name at exit. Under `stoker profile` they go to that command too.
namespace stoker::trace {

extern const bool kEnabled;

using Numbers = std::initializer_list<std::pair<const char*, std::size_t>>;

/// A row of the timeline.
enum class Row : std::int64_t {};

/// Nanoseconds on the host's steady clock.
std::int64_t now();

/// Opens the file if tracing is on. Throws if it cannot be written, so call it early.
void start();

Row thread_row();
Row add_row(std::string_view name);

// These do nothing once the file is closed. Call them only if kEnabled.
void span(Row row, const char* category, std::string_view name, std::int64_t start,
          std::int64_t end, Numbers numbers = {});
void counter(std::string_view name, Numbers numbers);

}  // namespace stoker::trace
