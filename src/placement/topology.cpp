#include "placement/topology.hpp"

#include <hwloc.h>

#include <memory>

namespace stoker::placement {

std::vector<Cpus> cpus_near(std::span<const std::string> pci_addresses) {
  std::vector<Cpus> near(pci_addresses.size());
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return near;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          hwloc_topology_destroy);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  // Every rank must see the same machine, whatever part of it its own control group allows.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  // These would start drivers or rebind the thread, and sysfs has all that is needed.
  for (const char* component : {"opencl", "cuda", "nvml", "rsmi", "levelzero", "gl", "x86"})
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  if (hwloc_topology_load(topology) != 0) return near;

  for (std::size_t at = 0; at < near.size(); ++at) {
    hwloc_obj* device = hwloc_get_pcidev_by_busidstring(topology, pci_addresses[at].c_str());
    if (device == nullptr) continue;
    const hwloc_const_cpuset_t cpus = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
    for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0; cpu = hwloc_bitmap_next(cpus, cpu))
      near[at].push_back(static_cast<unsigned>(cpu));
  }
  return near;
}

}  // namespace stoker::placement
