// Any bytes as a trace. Each device's busy and idle time must add up to the length of one that is
// read.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "input.hpp"
#include "report/idle.hpp"
#include "stoker/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace stoker::cli;
  const Trace trace = read_trace(fuzz::as_file(fuzz::as_text(data, size), "trace.json"));
  const double length = static_cast<double>(trace.length) / 1e9;
  for (const DeviceTime& time : explain_idle_time(trace)) {
    fuzz::require(std::ranges::min(time.idle) >= 0, "no idle time is negative");
    const double total = std::accumulate(time.idle.begin(), time.idle.end(), time.busy);
    fuzz::require(std::abs(total - length) <= 1e-6 * length, "the times add up");
  }
  return 0;
} catch (const stoker::Error&) {
  return 0;
}
