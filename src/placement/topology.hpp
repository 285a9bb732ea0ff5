#pragma once

#include <span>
#include <string>
#include <vector>

#include "placement/rule.hpp"

namespace stoker::placement {

/// The CPUs near each device, by its PCI address. Empty for one that hwloc does not find.
std::vector<Cpus> cpus_near(std::span<const std::string> pci_addresses);

}  // namespace stoker::placement
