#pragma once

#include <chrono>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "placement/rule.hpp"

/// What the rule needs to know of this machine.
namespace stoker::placement {

/// The CPUs near each device, by its PCI address. Empty for one that hwloc does not find.
std::vector<Cpus> cpus_near(std::span<const std::string> pci_addresses);

/// The binding of each rank of this machine, read from the launcher's other children in `proc`.
/// Waits up to `patience` for those that have not started.
std::vector<Binding> find_bindings(const Rank& rank, const Binding& own,
                                   std::chrono::milliseconds patience,
                                   const std::filesystem::path& proc = "/proc");

}  // namespace stoker::placement
