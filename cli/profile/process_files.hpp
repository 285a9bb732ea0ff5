#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "profile_records.hpp"

namespace stoker::cli {

/// A file that a profiled process has left.
struct ProcessFile {
  std::filesystem::path path;
  std::int64_t pid = 0;
  std::string other_host;  ///< empty for this one
  std::int64_t shift =
      0;  ///< the nanoseconds to add to its times, to have them on this host's clock
};

/// Those with one of the extensions in profile_records.hpp, by host and process.
std::vector<ProcessFile> process_files(const std::filesystem::path& folder,
                                       std::string_view extension);

records::Savings total_savings(const std::filesystem::path& folder);

}  // namespace stoker::cli
