#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "json.hpp"

namespace stoker::cli {

/// Streams a file in the Chrome trace format.
class TraceWriter {
 public:
  TraceWriter(const std::filesystem::path& path, const Json& other_data);

  /// The events from here on belong to this process.
  void start_process(std::int64_t pid, std::string_view name);
  void name_row(std::int64_t row, std::string_view name);
  /// `name` is a JSON string, and `arguments` are the members of an object. Times are nanoseconds.
  void span(std::int64_t row, std::string_view category, std::string_view name, std::int64_t start,
            std::int64_t end, std::string_view arguments = {});
  /// `members` are those of one event, but for its process.
  void event(std::string_view members);
  /// Throws Error if anything could not be written.
  void finish();

 private:
  void begin_event();

  std::filesystem::path path_;
  std::ofstream file_;
  fmt::memory_buffer pending_;
  std::int64_t pid_ = 0;
  bool is_first_ = true;
};

/// Any bytes as a JSON string.
std::string json_string(std::string_view text);

}  // namespace stoker::cli
