#include "algorithm/tuner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <mutex>

#include "algorithm/remembered.hpp"
#include "base/fallback.hpp"
#include "base/hash.hpp"
#include "device/graph/capture.hpp"
#include "device/tuning/candidate_run.hpp"
#include "tune/store.hpp"

namespace stoker::algorithm {
namespace {

/// A smaller call costs little more than its launches, whatever is chosen.
constexpr std::size_t kLeastElements = 1 << 20;
/// A program that calls an algorithm only a few times would not win back the other builds.
constexpr std::size_t kCallsBeforeExploring = 4;
/// The least of so many counts, as the first of them also loads the kernel.
constexpr std::size_t kTimings = 3;
/// A candidate must beat the default by more than the noise.
constexpr double kLeastGain = 1.02;

KernelSource with_value(KernelSource source, const Choices& choices, std::size_t value) {
  if (choices.is_define) source.define(choices.name, value);
  return source;
}

/// The search for one variant of one algorithm, at one size class. Thread-safe.
class Search {
 public:
  struct Choice {
    std::size_t index;
    bool wants_timing;
  };

  Search(tune::Key key, Choices choices)
      : key_(std::move(key)), choices_(std::move(choices)), candidates_(choices_.values.size()) {
    const tune::Record stored = tune::find(key_).value_or(tune::Record{});
    for (std::size_t index = 0; index < candidates_.size(); ++index) {
      if (stored.finished && stored.best == configuration_of(index)) settled_ = index;
    }
  }

  Choice choose(const KernelSource& source, bool may_explore) {
    const std::lock_guard lock(mutex_);
    if (settled_) return {*settled_, false};
    if (!may_explore || ++calls_ <= kCallsBeforeExploring) return {0, false};
    collect();
    const auto next = std::ranges::min_element(candidates_, {}, &Candidate::timings);
    if (next->timings >= kTimings) {
      if (samples_.empty() && untold_ == 0) settle();
      return {settled_.value_or(0), false};
    }
    const auto index = static_cast<std::size_t>(next - candidates_.begin());
    if (!is_built(source, index)) return {0, false};
    ++next->timings;
    ++untold_;
    return {index, true};
  }

  /// Call once for each choice that wanted timing. Without an end, the call failed.
  void observe(std::size_t index, std::size_t elements, tune::GroupTuner::Timing timing) {
    const std::lock_guard lock(mutex_);
    --untold_;
    if (timing.end) samples_.push_back({index, elements, std::move(timing)});
  }

 private:
  struct Candidate {
    std::optional<Program> program;
    std::size_t timings = 0;
    double seconds = HUGE_VAL;  ///< for one element
  };
  struct Sample {
    std::size_t index;
    std::size_t elements;
    tune::GroupTuner::Timing timing;
  };

  [[nodiscard]] Configuration configuration_of(std::size_t index) const {
    return {{{std::string(choices_.name), std::to_string(choices_.values[index])}}};
  }

  /// A candidate that does not build is given up.
  bool is_built(const KernelSource& source, std::size_t index) {
    if (!choices_.is_define) return true;
    Candidate& candidate = candidates_[index];
    if (!candidate.program)
      candidate.program = with_value(source, choices_, choices_.values[index]).build();
    if (!candidate.program->ready()) return false;
    try {
      candidate.program->wait();
      return true;
    } catch (const BuildError&) {
      candidate.timings = kTimings;
      return false;
    }
  }

  void collect() {
    for (; !samples_.empty(); samples_.pop_front()) {
      const auto& [index, elements, timing] = samples_.front();
      if (!timing.end->done() || !timing.start->done()) return;
      const auto nanoseconds = std::max<std::int64_t>(timing.end->since(*timing.start).end, 1);
      const double seconds = static_cast<double>(nanoseconds) / 1e9 / static_cast<double>(elements);
      candidates_[index].seconds = std::min(candidates_[index].seconds, seconds);
    }
  }

  void settle() {
    const auto fastest = std::ranges::min_element(candidates_, {}, &Candidate::seconds);
    const bool gains = fastest->seconds * kLeastGain < candidates_[0].seconds;
    const std::size_t best = gains ? fastest - candidates_.begin() : 0;
    settled_ = best;
    tune::Record record{key_, true, configuration_of(best), candidates_[best].seconds,
                        candidates_[0].seconds};
    for (std::size_t index = 0; index < candidates_.size(); ++index) {
      const double seconds = candidates_[index].seconds;
      if (std::isfinite(seconds))
        record.trials.push_back({configuration_of(index), Outcome::ok, seconds});
      if (index != best) candidates_[index].program.reset();
    }
    if (std::isfinite(record.default_seconds)) tune::try_to_save(record);
    raise_noted_fallback();
  }

  const tune::Key key_;
  const Choices choices_;
  std::mutex mutex_;
  std::optional<std::size_t> settled_;
  std::vector<Candidate> candidates_;
  std::deque<Sample> samples_;
  std::size_t calls_ = 0;
  std::size_t untold_ = 0;  ///< timed calls that other threads are still submitting
};

std::shared_ptr<Search> search_for(const Call& call, const KernelSource& source,
                                   const Choices& choices, Workload workload) {
  static auto* const searches = new Remembered<std::shared_ptr<Search>>;
  const Device device = call.queue().device();
  const std::string size = tune::size_class({workload.elements, workload.segments, 1});
  return searches->find_or_make(
      key_of(detail::Access::state(device), call.algorithm(), size, source.defines()), [&] {
        const std::string problem = hash(
            fmt::format("{} {} {}", choices.name, fmt::join(choices.values, " "), source.text()));
        tune::Key key =
            tune::key_for(device.info(), "algorithm", std::string(call.algorithm()), problem);
        key.size = size;
        return std::make_shared<Search>(std::move(key), choices);
      });
}

}  // namespace

void run_tuned(const Call& call, KernelSource source, const Choices& choices, Workload workload,
               const Submit& submit) {
  const auto run = [&](std::size_t index) {
    const std::size_t value = choices.values[index];
    submit(with_value(std::move(source), choices, value), value);
  };
  if (workload.elements < kLeastElements || tune::mode() == TuningMode::off) return run(0);

  detail::QueueState& state = *detail::Access::state(call.queue());
  backend::Queue& queue = *state.queue;
  const bool may_explore = tune::mode() == TuningMode::on && (queue.can_time || queue.can_stamp) &&
                           detail::CandidateRun::current == nullptr && !detail::Capture::of(state);
  const std::shared_ptr<Search> search = search_for(call, source, choices, workload);
  const auto [index, wants_timing] = search->choose(source, may_explore);
  if (!wants_timing) return run(index);
  tune::GroupTuner::Timing timing;
  try {
    timing.start = queue.record(true);
    run(index);
    timing.end = queue.record(true);
  } catch (...) {
    search->observe(index, workload.elements, {});
    throw;
  }
  search->observe(index, workload.elements, std::move(timing));
}

}  // namespace stoker::algorithm
