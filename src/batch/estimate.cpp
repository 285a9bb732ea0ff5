#include "batch/estimate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace stoker {
namespace batch {
namespace {

// Times are given as the bytes that memory would move meanwhile, which vary little among devices.
struct Costs {
  double launch_per_unit;      ///< of a batch's launches, for each compute unit
  double work_items_per_unit;  ///< that keep one busy
};

constexpr Costs kCpu{800e3, 64};
constexpr Costs kGpu{210e3, 1024};
constexpr double kWorkItemCost = 16;
/// Each item reads the shared bytes, but from the cache.
constexpr double kSharedByteCost = 1.0 / 4;
constexpr double kWorkToOverhead = 10;

}  // namespace

std::size_t estimate(const DeviceInfo& device, std::size_t cache, const Workload& workload,
                     std::size_t most) {
  const Costs& costs = device.kind == DeviceKind::cpu ? kCpu : kGpu;
  const auto units = static_cast<double>(device.compute_units);
  const auto bytes = static_cast<double>(workload.bytes_per_item);
  const auto shared = static_cast<double>(workload.shared_bytes);
  const auto room = static_cast<double>(cache);
  const double work_items =
      workload.work_items_per_item > 0 ? workload.work_items_per_item : std::max(bytes / 16, 1.0);

  const double to_fill = units * costs.work_items_per_unit / work_items;
  const double of_a_batch = units * costs.launch_per_unit + (shared > room ? shared : 0);
  const double of_an_item = bytes + work_items * kWorkItemCost + shared * kSharedByteCost;
  double batch = kWorkToOverhead * of_a_batch / of_an_item;

  const double passed_on = workload.intermediate_bytes_per_item
                               ? static_cast<double>(*workload.intermediate_bytes_per_item)
                               : bytes / 2;
  if (passed_on > 0 && shared < room / 2) batch = std::min(batch, (room - shared) / passed_on);
  batch = std::clamp(std::max(batch, to_fill), 1.0, 0x1p62);
  return std::min(nearest_power_of_two(static_cast<std::uint64_t>(batch)), std::bit_floor(most));
}

namespace {

std::size_t most_that_fit(const Device& device, const Workload& workload) {
  if (workload.bytes_per_item == 0 || workload.max_batch == 0)
    throw InvalidArgument("a workload's bytes_per_item and max_batch must be above 0");
  const std::size_t room =
      std::min(device.pool().available_bytes(), device.info().max_allocation_bytes);
  if (room < workload.bytes_per_item) {
    throw OutOfMemory(fmt::format("one item takes {}, but {} has room for {}",
                                  format_bytes(workload.bytes_per_item), device.id(),
                                  format_bytes(room)));
  }
  return std::min(room / workload.bytes_per_item, workload.max_batch);
}

}  // namespace
}  // namespace batch

std::size_t estimate_batch(const Device& device, const Workload& workload) {
  return batch::estimate(device.info(), cache_bytes(device), workload,
                         batch::most_that_fit(device, workload));
}

Knob batch_knob(const Device& device, const Workload& workload) {
  constexpr std::size_t kReach = 16;
  const std::size_t first = estimate_batch(device, workload);
  const std::size_t last = std::min(batch::most_that_fit(device, workload), first * kReach);
  std::vector<std::string> sizes{std::to_string(first)};
  for (std::size_t size = std::max<std::size_t>(first / kReach, 1); size <= last; size *= 2) {
    if (size != first) sizes.push_back(std::to_string(size));
  }
  return {"BATCH", std::move(sizes)};
}

}  // namespace stoker
