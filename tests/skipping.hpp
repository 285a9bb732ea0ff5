#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

/// The exit status of a suite that cannot run. Under CI=true only a GPU may be missing.
inline int skip(const char* reason, bool for_want_of_a_gpu) {
  const char* ci = std::getenv("CI");
  const bool allowed = for_want_of_a_gpu || ci == nullptr || std::string_view(ci) != "true";
  std::printf("%s: %s\n", allowed ? "Skipped" : "Failed, as CI may not skip this", reason);
  return allowed ? 77 : 1;
}
