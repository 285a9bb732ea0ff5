#pragma once

#include "base/fallback.hpp"
#include "device/queue/submission.hpp"
#include "device/tuning/candidate_run.hpp"
#include "tune/group_tuner.hpp"
#include "tune/store.hpp"

namespace stoker::detail {

/// Calls `submit(group, wants_event)` once, with the tuner's choice. `gives_event` says that it can
/// return one event that times all its work; other work is timed between two events.
template <class Submit>
void launch_tuned(const Submission& submission, tune::GroupTuner& tuner, const tune::Shape& items,
                  bool gives_event, const Submit& submit) {
  backend::Queue& queue = *submission.queue.queue;
  const bool can_time = queue.can_time || queue.can_stamp;
  if (!can_time && tune::mode() == TuningMode::on)
    report_fallback("untimed queue", "groups are not tuned on a queue without profiling");
  const bool may_time = CandidateRun::current == nullptr && submission.capture() == nullptr;
  const auto [group, wants_timing] = tuner.choose(items, can_time && may_time);
  if (!wants_timing) {
    submit(group, false);
    return;
  }
  tune::GroupTuner::Timing timing;
  try {
    if (!gives_event || !queue.can_time) timing.start = queue.record(true);
    timing.end = submit(group, !timing.start);
    if (timing.start) timing.end = queue.record(true);
  } catch (...) {
    tuner.observe(items, group, {});
    throw;
  }
  tuner.observe(items, group, std::move(timing));
}

}  // namespace stoker::detail
