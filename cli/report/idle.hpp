#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "report/trace_file.hpp"

namespace stoker::cli {

enum class Cause : std::size_t { builds, allocations, transfers, waits, launches, host };
constexpr std::size_t kCauses = 6;

/// Seconds.
struct ByCause : std::array<double, kCauses> {
  using array::operator[];
  double& operator[](Cause cause) { return (*this)[static_cast<std::size_t>(cause)]; }
};

/// How one device spent the trace. The busy and the idle seconds add up to its length.
struct DeviceTime {
  std::string name;
  double busy = 0;
  ByCause idle{};
  ByCause gain{};  ///< the estimate of what removing each cause would save
};

/// One for each device that ran commands, or a single one without a name if none did.
std::vector<DeviceTime> explain_idle_time(const Trace& trace);

}  // namespace stoker::cli
