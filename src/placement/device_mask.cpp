#include "placement/device_mask.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"
#include "placement/slurm.hpp"

namespace stoker::placement {
namespace {

/// Each lists the devices that a driver shows, by number or UUID.
constexpr std::array<std::string_view, 5> kListVariables{
    "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK"};
/// Each holds a name such as `cuda` or `level_zero:1`.
constexpr std::array<std::string_view, 2> kNameVariables{"STOKER_DEVICE", "ONEAPI_DEVICE_SELECTOR"};

/// A mask is a row of `NAME=value;`. This gives the value of `name`, or an empty one.
std::string_view mask_value(std::string_view mask, std::string_view name) {
  for (const std::string_view entry : split(mask, ';')) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
      return entry.substr(name.size() + 1);
  }
  return {};
}

/// The list that all of the mask's lists are, as when Slurm sets one for each vendor. Empty if they
/// differ, since one driver then picks from what another shows.
std::string_view common_list(std::string_view mask) {
  std::string_view common;
  for (const std::string_view name : kListVariables) {
    const std::string_view list = mask_value(mask, name);
    if (list.empty()) continue;
    if (!common.empty() && list != common) return {};
    common = list;
  }
  return common;
}

}  // namespace

std::string device_mask_in(const Environment& environment) {
  std::string mask;
  const auto append = [&](std::string_view name) {
    if (environment.contains(name))
      mask += fmt::format("{}={};", name, value_of(environment, name));
  };
  std::ranges::for_each(kNameVariables, append);
  std::ranges::for_each(kListVariables, append);
  // These count the whole node's GPUs, and so tell apart jobs that each call theirs 0.
  append("SLURM_JOB_GPUS");
  append("SLURM_STEP_GPUS");
  if (const std::string gpus = slurm::gpus_of_task(environment); !gpus.empty())
    mask += fmt::format("Slurm={};", gpus);
  return mask;
}

std::string exclusive_mask(std::size_t local_rank) { return fmt::format("rank={};", local_rank); }

std::string single_device_in(std::string_view mask) {
  std::string part;
  for (const std::string_view name : kListVariables) {
    const std::string_view list = mask_value(mask, name);
    if (!list.empty() && list.find(',') == std::string_view::npos)
      part += fmt::format("{}={};", name, list);
  }
  for (const std::string_view name : kNameVariables) {
    const std::string_view value = mask_value(mask, name);
    const bool has_index = parse_number<std::size_t>(split(value, ':').back()).has_value();
    if (has_index) part += fmt::format("{}={};", name, value);
  }
  return part;
}

std::size_t listed_devices(std::string_view mask) {
  const std::string_view list = common_list(mask);
  return list.empty() ? 0 : split(list, ',').size();
}

std::string device_key(std::string_view mask, std::size_t index) {
  if (index >= listed_devices(mask)) return fmt::format("{} of {}", index, mask);
  // The lists give way to the one entry, and the rest of the mask must still be equal.
  std::string key(trim(split(common_list(mask), ',')[index]));
  for (const std::string_view entry : split(mask, ';')) {
    const std::string_view name = entry.substr(0, entry.find('='));
    const bool is_list = std::ranges::find(kListVariables, name) != kListVariables.end();
    key += fmt::format(";{}", is_list ? name : entry);
  }
  return key;
}

}  // namespace stoker::placement
