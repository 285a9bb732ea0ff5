#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "base/fallback.hpp"
#include "base/text.hpp"
#include "device/discovery/registry.hpp"
#include "device/discovery/search.hpp"
#include "placement/device_map.hpp"
#include "placement/job.hpp"
#include "placement/topology.hpp"

namespace stoker {
namespace {

using detail::DeviceName;

struct Choice {
  Device device;
  std::optional<std::size_t> sharers;  ///< empty if the other ranks' choices cannot be known
};

struct Named {
  DeviceName name;
  Device best;
};

Named look_up(std::string_view text, std::string_view origin) {
  const auto name = detail::parse_device_name(text);
  if (!name) {
    throw InvalidArgument(
        fmt::format("'{}'{} is not a device name, such as auto, cpu, gpu:1, cuda or opencl:cpu. {}",
                    text, origin, detail::what_there_is()));
  }
  if (const auto device = detail::find_device(*name)) return {*name, *device};
  throw InvalidArgument(
      fmt::format("there is no device '{}'{}. {}", text, origin, detail::what_there_is()));
}

/// Among the devices like `best`, or on it alone.
Choice by_rule(const Device& best, bool alone, const Rank& rank) {
  if (rank.local_size == 1 || best.info().kind == DeviceKind::cpu) return {best, rank.local_size};
  const auto& states = detail::load_backend(best.info().backend).devices;
  std::vector<DeviceInfo> infos;
  for (const detail::DeviceState* state : states) infos.push_back(state->info);
  const std::vector<std::size_t> peers = detail::devices_like(best.info(), infos);
  const bool has_choice = !alone && peers.size() > 1;
  std::vector<std::string> addresses;
  for (const std::size_t peer : peers) addresses.push_back(infos[peer].pci_address);
  const std::vector<placement::Cpus> near =
      has_choice ? placement::cpus_near(addresses) : std::vector<placement::Cpus>(1);
  const auto [device, sharers] = placement::assign_device(rank.local_rank, rank.bindings, near);
  return {has_choice ? states[peers[device]]->handle() : best,
          std::min(sharers, placement::most_sharers(rank))};
}

/// A map counts as an index in the name would, among the devices of the best one's kind.
Choice by_map(const Named& named, std::string_view text, std::size_t thread, const Rank& rank) {
  const placement::DeviceMap map(text);
  const std::vector<std::size_t>& own = map.devices_of(rank);
  std::vector<Device> devices;
  DeviceName name{named.name.backend, named.best.info().kind, 0};
  for (; const auto device = detail::find_device(name); ++*name.index) devices.push_back(*device);
  if (own.empty()) return by_rule(devices[0], false, rank);
  map.require_devices(rank, devices.size());
  const std::size_t index = own[thread % own.size()];
  if (name.kind == DeviceKind::cpu) return {devices[index], rank.local_size};
  return {devices[index], std::min(map.sharers(rank, index), placement::most_sharers(rank))};
}

/// On a machine with NVIDIA's driver, the best device is meant to be a CUDA one, unless the user
/// has hidden the GPUs.
void report_if_cuda_is_missing(const Device& best) {
  const bool is_nvidias = detail::Access::state(best)->description.target.instructions.ptx() != 0;
  const bool may_be_hidden = !is_nvidias && std::getenv("CUDA_VISIBLE_DEVICES") != nullptr;
  if (best.info().backend == Backend::cuda || may_be_hidden) return;
  const auto& missing = detail::load_backend(Backend::cuda).missing;
  if (std::error_code absent; !missing || !std::filesystem::exists("/dev/nvidiactl", absent))
    return;
  report_fallback("no cuda",
                  fmt::format("this machine has NVIDIA's driver, but {} is used, as CUDA is "
                              "missing: {}; {}, or set STOKER_DEVICE",
                              best.id(), missing->reason, missing->remedy));
}

/// A GPU for which CUDA has no compiler is reached through another back end, if one has it.
void report_if_cuda_cannot_build(const Device& best) {
  if (best.info().backend == Backend::cuda || best.info().kind != DeviceKind::gpu) return;
  for (const detail::DeviceState* state : detail::load_backend(Backend::cuda).devices) {
    const std::string& cause = state->description.why_no_compiler;
    if (cause.empty() || !detail::same_hardware(state->info, best.info())) continue;
    report_fallback("no cuda",
                    fmt::format("{} is used in place of {}, as {}, or set STOKER_DEVICE={}",
                                best.id(), state->id, cause, best.id()));
  }
}

/// What the program says goes before what a variable says.
Choice choose(const PlacementOptions& options, const Rank& rank) {
  const bool is_given = !options.device.empty();
  const std::string_view text = is_given ? options.device : setting("STOKER_DEVICE");
  const Named named = look_up(text.empty() ? "auto" : text,
                              is_given || text.empty() ? "" : " (from STOKER_DEVICE)");
  if (text.empty() || text == "auto") report_if_cuda_is_missing(named.best);
  if (!named.name.backend) report_if_cuda_cannot_build(named.best);
  const std::string_view map = options.map.empty() ? setting("STOKER_DEVICE_MAP") : options.map;
  if (named.name.index && !map.empty() && is_given != options.map.empty()) {
    throw InvalidArgument(
        fmt::format("the name '{}' and the device map '{}' both pick a device; leave the index out",
                    text, map));
  }
  if (named.name.index && is_given) return {named.best, std::nullopt};
  if (!map.empty()) return by_map(named, map, options.thread, rank);
  return by_rule(named.best, named.name.index.has_value(), rank);
}

Choice choose_and_share(const PlacementOptions& options) {
  // A mistyped setting is refused now, and not only when the first fallback comes.
  on_fallback();
  const Choice choice = choose(options, placement::rank_with_bindings());
  if (choice.sharers) detail::Access::state(choice.device)->share_among(*choice.sharers);
  return choice;
}

/// Threads count in the order in which they first select a device.
std::size_t this_thread() {
  static std::atomic<std::size_t> threads{0};
  thread_local const std::size_t own = threads++;
  return own;
}

}  // namespace

Placement place(const PlacementOptions& options) {
  const Choice choice = choose_and_share(options);
  return {choice.device, choice.sharers.value_or(1), placement::own_cores()};
}

Device Device::select() { return choose_and_share({.thread = this_thread()}).device; }

Device Device::select(std::string_view name) {
  if (name.empty()) return look_up(name, "").best;
  return choose_and_share({.device = std::string(name), .thread = this_thread()}).device;
}

}  // namespace stoker
