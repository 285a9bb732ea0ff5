#include "tune/group_tuner.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace stoker::tune {
namespace {

constexpr int kSamples = 3;
/// Below this many items a launch costs its overhead, whatever the group.
constexpr double kLeastItemsToTune = 65536;
/// A CPU driver compiles the kernel again for each group size, so exploring must first be earned.
constexpr double kCpuNanosecondsBeforeExploring = 2e9;
/// A candidate must beat the guess by more than noise.
constexpr double kLeastGain = 1.02;

double count(const Shape& items) {
  return static_cast<double>(items[0]) * static_cast<double>(items[1]) *
         static_cast<double>(items[2]);
}

/// Spreads `size`, a power of two, over the dimensions. Rows come first, as memory is laid out so.
Shape spread(std::size_t size, const Shape& items, const DeviceInfo& device) {
  Shape group{1, 1, 1};
  const auto widen = [&](std::size_t dimension, std::size_t most) {
    most = std::min({most, items.at(dimension) * 2 - 1, device.max_group_shape.at(dimension)});
    for (; size > 1 && group.at(dimension) * 2 <= most; size /= 2) group.at(dimension) *= 2;
  };
  if (device.kind != DeviceKind::cpu) {
    widen(0, 32);
    widen(1, 8);
  }
  for (std::size_t dimension = 0; dimension < 3; ++dimension) widen(dimension, SIZE_MAX);
  return group;
}

}  // namespace

Shape guess_group(const Shape& items, std::size_t max_size, const DeviceInfo& device) {
  // Small ranges take smaller groups, to reach every compute unit. A CPU steps by 16, which keeps
  // the number of compilations down.
  const bool cpu = device.kind == DeviceKind::cpu;
  const double per_unit = count(items) / static_cast<double>(device.compute_units);
  std::size_t size = 256;
  while (size > (cpu ? 1 : 64) && per_unit < static_cast<double>(size * (cpu ? 4 : 1)))
    size /= cpu ? 16 : 2;
  return spread(std::min(size, std::bit_floor(max_size)), items, device);
}

Shape dividing_group(const Shape& items, std::size_t max_size, const DeviceInfo& device) {
  Shape group = guess_group(items, max_size, device);
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    while (items.at(dimension) % group.at(dimension) != 0) --group.at(dimension);
  }
  return group;
}

GroupTuner::Choice GroupTuner::choose(const Shape& items, bool can_time) {
  if (!can_time || count(items) < kLeastItemsToTune)
    return {guess_group(items, max_size_, device_)};
  std::size_t key = 0;
  for (const std::size_t size : items) key = key * 128 + std::bit_width(size - 1);

  const std::lock_guard lock(mutex_);
  SizeClass& size_class = classes_[key];
  std::vector<Candidate>& candidates = size_class.candidates;
  if (candidates.empty()) {
    candidates.push_back({guess_group(items, max_size_, device_)});
    const bool cpu = device_.kind == DeviceKind::cpu;
    for (std::size_t size = cpu ? 16 : 64; size <= max_size_; size *= cpu ? 4 : 2) {
      const Shape group = spread(size, items, device_);
      const auto same = [&](const Candidate& other) { return other.group == group; };
      if (std::none_of(candidates.begin(), candidates.end(), same)) candidates.push_back({group});
    }
  }
  if (!size_class.settled) {
    collect(size_class);
    const double spent =
        static_cast<double>(size_class.launches++) * count(items) * candidates[0].best_per_item;
    const bool explores = device_.kind != DeviceKind::cpu || spent > kCpuNanosecondsBeforeExploring;
    const auto next = std::min_element(
        candidates.begin(), explores ? candidates.end() : candidates.begin() + 1,
        [](const Candidate& a, const Candidate& b) { return a.launches < b.launches; });
    if (next->launches < kSamples) {
      ++next->launches;
      return {next->group, true, key, static_cast<std::size_t>(next - candidates.begin())};
    }
    size_class.settled = explores && size_class.samples.empty();
  }
  return {candidates[size_class.best].group};
}

void GroupTuner::observe(const Choice& choice, const Shape& items, backend::EventPointer event) {
  const std::lock_guard lock(mutex_);
  classes_[choice.size_class].samples.push_back({choice.candidate, count(items), std::move(event)});
}

void GroupTuner::collect(SizeClass& size_class) {
  std::vector<Candidate>& candidates = size_class.candidates;
  while (!size_class.samples.empty() && size_class.samples.front().event->done()) {
    const Sample sample = std::move(size_class.samples.front());
    size_class.samples.pop_front();
    const backend::Interval time = sample.event->since(*sample.event);
    const double per_item =
        static_cast<double>(std::max<std::int64_t>(time.end - time.start, 1)) / sample.items;
    double& best = candidates[sample.candidate].best_per_item;
    best = best == 0 ? per_item : std::min(best, per_item);

    size_class.best = 0;
    double to_beat = candidates[0].best_per_item / kLeastGain;
    for (std::size_t index = 1; index < candidates.size(); ++index) {
      const double time_per_item = candidates[index].best_per_item;
      if (time_per_item == 0 || time_per_item >= to_beat) continue;
      to_beat = time_per_item;
      size_class.best = index;
    }
  }
}

}  // namespace stoker::tune
