#include "tune/group_tuner.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "base/fallback.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "tune/store.hpp"

namespace stoker::tune {
namespace {

constexpr double kLeastItems = 1024;
/// A shorter launch costs its overhead, whatever the group. A CPU driver also compiles each again.
constexpr double kLeastGpuSeconds = 8e-6;
constexpr double kLeastCpuSeconds = 200e-6;
/// A launch of this many is worth exploring before its first time is known.
constexpr double kSurelyLongItems = 1 << 20;
constexpr std::size_t kLaunchesOfTheGuess = 2;
constexpr double kFailedSeconds = 1e6;
constexpr std::array kAxes{"x", "y", "z"};

Configuration as_configuration(const Shape& group) {
  Configuration configuration;
  for (std::size_t axis = 0; axis < 3; ++axis)
    configuration.values[kAxes.at(axis)] = std::to_string(group.at(axis));
  return configuration;
}

/// What is missing or wrong becomes 0, which no kernel allows.
Shape as_group(Configuration configuration) {
  Shape group{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    group.at(axis) = parse_number<std::size_t>(configuration.values[kAxes.at(axis)]).value_or(0);
  return group;
}

/// Kernels usually live until exit, when the last of their launches have yet to be read.
struct Living {
  Living() {
    process::at_exit(process::Stage::read_times, [this] {
      const std::lock_guard lock(mutex);
      for (GroupTuner* tuner : tuners) tuner->save_progress();
    });
  }
  std::mutex mutex;
  std::set<GroupTuner*> tuners;
};

Living& living() {
  static auto* const all = new Living;
  return *all;
}

}  // namespace

GroupTuner::GroupTuner(const DeviceInfo& device, std::size_t max_size, Key key)
    : device_(device), max_size_(max_size), key_(std::move(key)) {
  const std::lock_guard lock(living().mutex);
  living().tuners.insert(this);
}

GroupTuner::~GroupTuner() {
  const std::lock_guard lock(living().mutex);
  living().tuners.erase(this);
  try {
    save_progress();
  } catch (const std::exception&) {
    // The device has failed, and its times mean nothing.
  }
}

GroupTuner::SizeClass& GroupTuner::class_of(const Shape& items) {
  std::size_t code = 0;
  for (const std::size_t size : items) code = code * 128 + std::bit_width(size - 1);
  const auto [found, added] = classes_.try_emplace(code);
  if (added) {
    found->second.record.key = key_;
    found->second.record.key.size = size_class(items);
    resume(found->second, Groups(items, max_size_, device_));
  }
  return found->second;
}

void GroupTuner::resume(SizeClass& size_class, const Groups& groups) const {
  const Record stored = find(size_class.record.key).value_or(Record{});
  size_class.settled = as_group(stored.best);
  if (stored.finished && groups.allows(size_class.settled)) return;
  size_class.search.emplace(groups, device_.kind == DeviceKind::cpu);
  for (const Trial& trial : stored.trials) {
    if (trial.outcome != Outcome::ok || !groups.allows(as_group(trial.configuration))) continue;
    // A CPU driver compiles a kernel for each new group, and does so again in each process. So a
    // group's only time is that of its compilation, and the group must be tried afresh.
    if (device_.kind == DeviceKind::cpu &&
        std::ranges::count(stored.trials, trial.configuration, &Trial::configuration) == 1)
      continue;
    size_class.search->tell(as_group(trial.configuration), trial.seconds);
    size_class.record.trials.push_back(trial);
  }
}

GroupTuner::Choice GroupTuner::choose(const Shape& items, bool can_time) {
  if (mode() == TuningMode::off || count(items) < kLeastItems)
    return {Groups(items, max_size_, device_).guess()};
  const std::lock_guard lock(mutex_);
  SizeClass& size_class = class_of(items);
  if (!size_class.search) return {size_class.settled};
  GroupSearch& search = *size_class.search;
  if (!can_time || mode() == TuningMode::stored) return {search.best()};

  collect(size_class);
  const bool cpu = device_.kind == DeviceKind::cpu;
  const double seconds = search.guess_seconds() * count(items);
  const bool is_short = seconds != 0 && seconds < (cpu ? kLeastCpuSeconds : kLeastGpuSeconds);
  const bool may_be_short = cpu && count(items) < kSurelyLongItems &&
                            search.launches() > kLaunchesOfTheGuess &&
                            size_class.record.trials.size() < kLaunchesOfTheGuess;
  if (may_be_short) return {search.best()};
  if (const auto group = is_short ? std::nullopt : search.next()) return {*group, true};
  if (search.is_waiting()) return {search.best()};

  size_class.record.finished = true;
  if (!is_short) save(size_class);
  size_class.settled = search.best();
  size_class.search.reset();
  size_class.record = {};
  raise_noted_fallback();
  return {size_class.settled};
}

bool GroupTuner::is_exploring(const Shape& items) {
  if (mode() != TuningMode::on || count(items) < kLeastItems) return false;
  const std::lock_guard lock(mutex_);
  return class_of(items).search.has_value();
}

void GroupTuner::observe(const Shape& items, const Shape& group, Timing timing) {
  const std::lock_guard lock(mutex_);
  class_of(items).samples.push_back({group, count(items), std::move(timing)});
}

void GroupTuner::collect(SizeClass& size_class) {
  for (auto& samples = size_class.samples; !samples.empty(); samples.pop_front()) {
    const auto& [group, items, timing] = samples.front();
    Trial trial{as_configuration(group), Outcome::launch_failed};
    if (timing.end) {
      if (!timing.end->done() || (timing.start && !timing.start->done())) return;
      const backend::Interval time = timing.end->since(timing.start ? *timing.start : *timing.end);
      const std::int64_t nanoseconds = time.end - (timing.start ? 0 : time.start);
      trial.outcome = Outcome::ok;
      trial.seconds = static_cast<double>(std::max<std::int64_t>(nanoseconds, 1)) / 1e9 / items;
    }
    size_class.search->tell(group, timing.end ? trial.seconds : kFailedSeconds);
    size_class.record.trials.push_back(std::move(trial));
    size_class.has_news = true;
  }
}

void GroupTuner::save(SizeClass& size_class) {
  Record& record = size_class.record;
  record.best = as_configuration(size_class.search->best());
  record.seconds = size_class.search->best_seconds();
  record.default_seconds = size_class.search->guess_seconds();
  try_to_save(record);
  size_class.has_news = false;
}

void GroupTuner::save_progress() {
  const std::lock_guard lock(mutex_);
  for (auto& [code, size_class] : classes_) {
    if (!size_class.search) continue;
    collect(size_class);
    // A program that launches a kernel only once or twice has no use for exploring, which would
    // make each of its runs compile. Nor may this undo what another process has finished.
    if (size_class.has_news && size_class.record.trials.size() > kLaunchesOfTheGuess + 1 &&
        !find(size_class.record.key).value_or(Record{}).finished) {
      save(size_class);
    }
  }
}

}  // namespace stoker::tune
