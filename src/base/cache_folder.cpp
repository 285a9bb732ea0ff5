#include "base/cache_folder.hpp"

#include <fmt/format.h>

#include <mutex>

#include "base/text.hpp"

namespace stoker {

namespace fs = std::filesystem;

namespace {

std::mutex mutex;

fs::path& chosen() {
  static auto* const folder = new fs::path;
  return *folder;
}

fs::path usual_folder() {
  if (!setting("STOKER_CACHE_DIR").empty()) return setting("STOKER_CACHE_DIR");
  if (setting("XDG_CACHE_HOME").starts_with('/'))
    return fmt::format("{}/stoker", setting("XDG_CACHE_HOME"));
  return fmt::format("{}/.cache/stoker", setting("HOME"));
}

}  // namespace

fs::path cache_folder() {
  const std::lock_guard lock(mutex);
  if (chosen().empty()) chosen() = fs::absolute(usual_folder());
  return chosen();
}

void set_cache_folder(const fs::path& folder) {
  const std::lock_guard lock(mutex);
  chosen() = folder.empty() ? folder : fs::absolute(folder);
}

}  // namespace stoker
