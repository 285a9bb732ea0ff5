#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "layer/dispatch.hpp"

/// Other programs' builds, in the folder and under the rules of Stoker's own.
namespace stoker::layer {

/// The lists have an item for each of the program's devices, in their order.
struct StoredBuild {
  std::vector<std::string> binaries;
  std::vector<std::string> logs;
  std::int64_t nanoseconds = 0;  ///< that the build took
};

/// Nothing if the program has no source, or if the result could depend on more than the key covers.
std::optional<std::string> build_key(const Dispatch& driver, cl_program program,
                                     const std::vector<cl_device_id>& devices,
                                     const std::string& options);

std::optional<StoredBuild> find_build(const std::string& key);

/// Asks the driver for a built program's binaries, and stores them. False if it could not.
bool store_build(const Dispatch& driver, cl_program program,
                 const std::vector<cl_device_id>& devices, const std::string& key,
                 std::int64_t nanoseconds);

}  // namespace stoker::layer
