#include "device/discovery/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "device/discovery/registry.hpp"

namespace stoker {
namespace {

using Routes = std::vector<Device>;

bool is_discrete_gpu(const Routes& routes) {
  return routes[0].info().kind == DeviceKind::gpu && !routes[0].info().integrated;
}

bool can_build(const Device& device) {
  return detail::Access::state(device)->description.why_no_compiler.empty();
}

/// Adds a back end's devices to a list that stays sorted, best first.
void merge(std::vector<Routes>& devices, Backend backend) {
  for (detail::DeviceState* state : detail::load_backend(backend).devices) {
    auto same = std::find_if(devices.begin(), devices.end(), [&](const Routes& routes) {
      return detail::same_hardware(routes[0].info(), state->info);
    });
    if (same == devices.end()) same = devices.emplace(devices.end());
    same->push_back(state->handle());
    std::ranges::stable_partition(*same, can_build);
  }
  std::ranges::stable_sort(
      devices, {}, [](const Routes& routes) { return detail::preference(routes[0].info()); });
}

}  // namespace

namespace detail {

std::optional<Device> find_device(const DeviceName& name) {
  const std::size_t index = name.index.value_or(0);
  const auto of_kind = [&](const DeviceInfo& info) {
    return !name.kind || info.kind == *name.kind;
  };
  if (name.backend) {
    std::size_t skip = index;
    for (DeviceState* state : load_backend(*name.backend).devices) {
      if (of_kind(state->info) && skip-- == 0) return state->handle();
    }
    return std::nullopt;
  }
  // Loading a driver takes tens of milliseconds, so stop once no later one can change the answer.
  std::vector<Routes> devices;
  for (const Backend backend : kBackends) {
    if (backend == Backend::cuda && name.kind == DeviceKind::cpu) continue;
    merge(devices, backend);
    std::erase_if(devices, [&](const Routes& routes) { return !of_kind(routes[0].info()); });
    if (index >= devices.size()) continue;
    const Routes& found = devices[index];
    const bool sycl_may_add_a_gpu =
        name.kind != DeviceKind::cpu && std::filesystem::exists("/dev/dri");
    if ((is_discrete_gpu(found) && can_build(found[0])) || backend == Backend::sycl ||
        (backend == Backend::opencl && !sycl_may_add_a_gpu)) {
      return found[0];
    }
  }
  return std::nullopt;
}

std::string what_there_is() {
  const Survey found = survey();
  std::string text = found.devices.empty() ? "There are no devices." : "The devices are:";
  for (const Routes& routes : found.devices) {
    for (const Device& device : routes)
      text += fmt::format("\n  {:<14} {}", device.id(), device.info().name);
  }
  for (const MissingBackend& missing : found.missing) {
    text +=
        fmt::format("\nNo {}: {}; {}.", to_string(missing.backend), missing.reason, missing.remedy);
  }
  return text;
}

}  // namespace detail

Survey survey() {
  Survey found;
  for (const Backend backend : detail::kBackends) {
    merge(found.devices, backend);
    if (const auto& missing = detail::load_backend(backend).missing)
      found.missing.push_back(*missing);
  }
  return found;
}

}  // namespace stoker
