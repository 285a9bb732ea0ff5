#include "base/fallback.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "base/text.hpp"

namespace stoker {
namespace {

struct Notices {
  std::mutex mutex;
  std::set<std::string, std::less<>> topics;
  std::string kept;
};

/// Never destroyed, because builds may still be running while the process exits.
Notices& notices() {
  static auto* const all = new Notices;
  return *all;
}

void print_once(std::string_view topic, std::string_view message) {
  const std::lock_guard lock(notices().mutex);
  // Unlike fmt::print, fputs does not throw if standard error is closed.
  if (notices().topics.emplace(topic).second)
    std::fputs(fmt::format("stoker: {}\n", message).c_str(), stderr);
}

[[noreturn]] void refuse(std::string_view message) {
  throw FallbackError(fmt::format("STOKER_FALLBACK=error forbids this: {}", message));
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
  if (action == OnFallback::error) refuse(message);
  if (action == OnFallback::warn) print_once(topic, message);
}

void note_fallback(std::string_view topic, std::string_view message) noexcept try {
  const OnFallback action = on_fallback();
  if (action != OnFallback::quiet) print_once(topic, message);
  const std::lock_guard lock(notices().mutex);
  if (action == OnFallback::error && notices().kept.empty()) notices().kept = message;
} catch (const std::exception&) {
  // A wrong setting is reported when a device is selected.
}

void raise_noted_fallback() {
  const std::lock_guard lock(notices().mutex);
  if (!notices().kept.empty()) refuse(std::exchange(notices().kept, {}));
}

}  // namespace stoker
