#include <fmt/format.h>
#include <fmt/ranges.h>

#include "byte_sizes.hpp"
#include "commands.hpp"
#include "json.hpp"

namespace stoker::cli {
namespace {

/// The figures can differ from one driver to the next, so each back end gives its own too.
Json figures(const Device& device) {
  const DeviceInfo& info = device.info();
  return {{"id", device.id()},
          {"backend", to_string(info.backend)},
          {"name", info.name},
          {"vendor", info.vendor},
          {"driver", info.driver},
          {"kind", to_string(info.kind)},
          {"integrated", info.integrated},
          {"uuid", info.uuid},
          {"pci_address", info.pci_address},
          {"memory_bytes", info.memory_bytes},
          {"max_allocation_bytes", info.max_allocation_bytes},
          {"cache_bytes", info.cache_bytes},
          {"local_memory_bytes", info.local_memory_bytes},
          {"compute_units", info.compute_units},
          {"max_group_size", info.max_group_size},
          {"max_group_shape", info.max_group_shape},
          {"sub_group_size", info.sub_group_size},
          {"has_double", info.has_double},
          {"has_tensor_cores", info.has_tensor_cores}};
}

Json as_json(const Survey& found) {
  Json document{{"devices", Json::array()}, {"missing", Json::array()}};
  for (const std::vector<Device>& routes : found.devices) {
    Json device = figures(routes[0]);
    for (const Device& route : routes) device["backends"].push_back(figures(route));
    document["devices"].push_back(device);
  }
  for (const MissingBackend& missing : found.missing) {
    document["missing"].push_back({{"backend", to_string(missing.backend)},
                                   {"reason", missing.reason},
                                   {"remedy", missing.remedy}});
  }
  return document;
}

void print_device(const std::vector<Device>& routes) {
  const DeviceInfo& info = routes[0].info();
  fmt::print("{} ({}, {} compute units)\n", info.name, to_string(info.kind), info.compute_units);
  for (const Device& route : routes) fmt::print("  {:<14} {}\n", route.id(), route.info().driver);
  fmt::print("  {:<14} {}, at most {} in one buffer\n", "memory", format_bytes(info.memory_bytes),
             format_bytes(info.max_allocation_bytes));
  fmt::print("  {:<14} {}\n", "cache", format_bytes(info.cache_bytes));
  fmt::print("  {:<14} {} items within {}, {} of local memory, sub-groups of {}\n\n", "groups",
             info.max_group_size, fmt::join(info.max_group_shape, "x"),
             format_bytes(info.local_memory_bytes), info.sub_group_size);
}

}  // namespace

void list_devices(const CommonOptions& common) {
  const Survey found = survey();
  if (common.json) return print_json(as_json(found));
  if (found.devices.empty()) fmt::print("There are no devices.\n\n");
  for (const auto& routes : found.devices) print_device(routes);
  for (const MissingBackend& missing : found.missing) {
    fmt::print("No {}\n  {:<14} {}\n  {:<14} {}\n", to_string(missing.backend), "reason",
               missing.reason, "remedy", missing.remedy);
  }
}

}  // namespace stoker::cli
