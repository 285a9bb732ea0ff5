#include "backend/opencl/amd_topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "base/numbers.hpp"

namespace stoker::backend::opencl {
namespace {

namespace fs = std::filesystem;

/// A folder's file `properties` has a name and a number on each line. A GPU that the process's
/// control group hides has a file that cannot be read, and so gives 0 like a missing name.
std::size_t property(const fs::path& folder, std::string_view wanted) {
  std::ifstream file(folder / "properties");
  std::string name;
  for (std::size_t value = 0; file >> name >> value;) {
    if (name == wanted) return value;
  }
  return 0;
}

fs::directory_iterator entries_of(const fs::path& folder) {
  std::error_code absent;
  return {folder, absent};
}

}  // namespace

AmdTopology amd_topology(unsigned location, const fs::path& root) {
  std::vector<fs::path> matches;
  for (const auto& node : entries_of(root / "sys/class/kfd/kfd/topology/nodes")) {
    const bool is_gpu = property(node, "simd_count") != 0;
    if (is_gpu && property(node, "location_id") == location) matches.push_back(node);
  }
  if (matches.size() != 1) return {};

  AmdTopology found;
  found.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", property(matches[0], "domain"),
                                  location >> 8U, location >> 3U & 31U, location & 7U);
  for (const auto& cache : entries_of(matches[0] / "caches")) {
    if (property(cache, "level") > 1)
      found.cache_bytes = std::max(found.cache_bytes, property(cache, "size") * kKiB);
  }
  return found;
}

}  // namespace stoker::backend::opencl
