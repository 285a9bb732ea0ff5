#pragma once

#include <filesystem>

namespace stoker {

/// Where builds and tuning results are kept. It may not exist yet.
std::filesystem::path cache_folder();

/// Empty goes back to STOKER_CACHE_DIR, or else `stoker` in the user's cache folder.
void set_cache_folder(const std::filesystem::path& folder);

}  // namespace stoker
