#include "base/fallback.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <mutex>
#include <set>
#include <string>

#include "base/text.hpp"
#include "stoker/error.hpp"

namespace stoker {
namespace {

bool is_new_topic(std::string_view topic) {
  static std::mutex mutex;
  // Never destroyed, because builds may still be running while the process exits.
  static auto* const reported = new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return reported->emplace(topic).second;
}

}  // namespace

OnFallback on_fallback() {
  const std::string_view value = setting("STOKER_FALLBACK");
  if (value.empty() || value == "warn") return OnFallback::warn;
  if (value == "error") return OnFallback::error;
  if (value == "quiet") return OnFallback::quiet;
  throw InvalidArgument(
      fmt::format("STOKER_FALLBACK is '{}', and must be warn, error or quiet", value));
}

void report_fallback(std::string_view topic, std::string_view message) {
  const OnFallback action = on_fallback();
  if (action == OnFallback::error)
    throw Error(fmt::format("{} (this is an error because STOKER_FALLBACK=error)", message));
  // Unlike fmt::print, fputs does not throw if standard error is closed.
  if (action == OnFallback::warn && is_new_topic(topic))
    std::fputs(fmt::format("stoker: {}\n", message).c_str(), stderr);
}

}  // namespace stoker
