#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace stoker::backend::opencl {

/// What Linux knows of an AMD GPU, and ROCm's OpenCL does not tell: that gives a PCI address
/// without its domain, and the size of one compute unit's first cache as the device's cache.
struct AmdTopology {
  std::string pci_address;      ///< empty if it is not known
  std::size_t cache_bytes = 0;  ///< of the largest cache; 0 if it is not known
};

/// `location` is the bus in its high byte, and then five bits of device and three of function.
/// GPUs in two domains may have the same one, and then neither gets an address: two devices with
/// one address would be taken for the same hardware.
AmdTopology amd_topology(unsigned location, const std::filesystem::path& root = "/");

}  // namespace stoker::backend::opencl
