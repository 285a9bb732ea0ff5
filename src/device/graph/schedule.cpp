#include "device/graph/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fallback.hpp"
#include "device/queue/submission.hpp"

namespace stoker::detail {
namespace {

/// A driver's graph fixes each group, so the tuner gets up to so many replays before it is made.
constexpr std::size_t kMostTunedReplays = 64;
/// Submitting a graph costs about as much as two commands do.
constexpr std::size_t kLeastCommands = 3;

}  // namespace

Schedule::Schedule(const Capture& capture, Bindings& bindings, const Queue& queue)
    : capture_(capture),
      bindings_(bindings),
      queue_(Access::state(queue)->progress),
      graphs_(*Access::state(queue)->queue->graphs()),
      placings_(capture.commands.size()) {}

bool Schedule::is_for(const Queue& queue) const { return Access::state(queue)->progress == queue_; }

void Schedule::replay(const Queue& queue) {
  Submission submission(*Access::state(queue));
  if (bindings_.has_changes) apply_changes(submission);
  if (stretches_.empty()) {
    if (direct_replays_ < kMostTunedReplays && is_still_tuned()) {
      ++direct_replays_;
      for (const Command& command : capture_.commands) submit(queue, command);
      return;
    }
    divide(submission);
  }
  for (const auto& [block, memory] : capture_.held) submission.use(memory);
  for (const Memory& replacement : bindings_.replacements) submission.use(replacement);
  for (const Stretch& stretch : stretches_) {
    if (stretch.graph) {
      submission.traced("replay", [&] { stretch.graph->replay(); });
      continue;
    }
    for (std::size_t index = stretch.first; index < stretch.end; ++index)
      submit(queue, capture_.commands[index]);
  }
}

bool Schedule::is_still_tuned() const {
  return std::ranges::any_of(capture_.commands, [](const Command& command) {
    const auto* launch = std::get_if<StoredLaunch>(&command);
    return launch != nullptr && !launch->group &&
           launch->checked().kernel.resolve().tuner.is_exploring(launch->range.sizes());
  });
}

bool Schedule::can_keep(std::size_t command) const {
  const Command& it = capture_.commands[command];
  if (placings_[command].varies || std::holds_alternative<HostCall>(it)) return false;
  const auto* launch = std::get_if<StoredLaunch>(&it);
  return launch != nullptr ? !needs_preparation(capture_.device, launch->checked())
                           : graphs_.takes_every_command;
}

void Schedule::apply_changes(Submission& submission) {
  for (std::size_t index = 0; index < placings_.size(); ++index) {
    if (!bindings_.changed[index]) continue;
    Placing& placing = placings_[index];
    const auto* launch = std::get_if<StoredLaunch>(&capture_.commands[index]);
    if (launch == nullptr || !graphs_.changes_launches) {
      if (!std::exchange(placing.varies, true)) stretches_.clear();
    } else if (!stretches_.empty() && placing.graph != nullptr) {
      const CheckedLaunch checked = launch->checked();
      std::size_t number = placing.first_launch;
      for_each_driver_launch(submission, checked, placing.group, [&](const backend::Launch& piece) {
        placing.graph->change_launch(number++, *checked.kernel.resolve().kernel, piece);
      });
    }
    bindings_.changed[index] = false;
  }
  bindings_.has_changes = false;
}

void Schedule::divide(Submission& submission) {
  std::vector<Stretch> stretches;
  for (std::size_t index = 0; index < placings_.size(); ++index) {
    placings_[index].graph = nullptr;
    if (index == 0 || can_keep(index) != can_keep(index - 1)) stretches.push_back({index, index});
    ++stretches.back().end;
  }
  for (Stretch& stretch : stretches) {
    if (!can_keep(stretch.first) || stretch.end - stretch.first < kLeastCommands) continue;
    try {
      record(submission, stretch);
    } catch (const DeviceError& error) {
      report_fallback("graphs", fmt::format("a graph's commands are submitted one by one, as the "
                                            "driver would not keep them: {}",
                                            error.what()));
    }
  }
  stretches_ = std::move(stretches);
}

void Schedule::record(Submission& submission, Stretch& stretch) {
  std::unique_ptr<backend::Graph> graph = graphs_.create_graph();
  std::size_t launches = 0;
  for (std::size_t index = stretch.first; index < stretch.end; ++index) {
    const Command& command = capture_.commands[index];
    if (const auto* launch = std::get_if<StoredLaunch>(&command)) {
      const CheckedLaunch checked = launch->checked();
      ResolvedKernel& kernel = checked.kernel.resolve();
      Placing& placing = placings_[index];
      placing.first_launch = launches;
      placing.group =
          launch->group ? *launch->group : kernel.tuner.choose(launch->range.sizes(), false).group;
      for_each_driver_launch(submission, checked, placing.group, [&](const backend::Launch& piece) {
        graph->add_launch(*kernel.kernel, piece);
        ++launches;
      });
    } else if (const auto* copy = std::get_if<Copy>(&command)) {
      graph->add_copy(copy->direction, submission.use(copy->from), submission.use(copy->to),
                      copy->from.bytes);
    } else if (const auto* fill = std::get_if<Fill>(&command)) {
      graph->add_fill(submission.use(fill->to), fill->to.bytes, fill->pattern);
    } else {
      graph->add_native(bind(submission, std::get<LibraryCall>(command)));
    }
  }
  graph->finalize();
  for (std::size_t index = stretch.first; index < stretch.end; ++index)
    placings_[index].graph = graph.get();
  stretch.graph = std::move(graph);
}

}  // namespace stoker::detail
