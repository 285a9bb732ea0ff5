#pragma once

// A search for candidates that may hang or crash. They run in a child process, which is replaced
// when one of them does. The parent calls `autotune_isolated`, and the child `serve_candidates`.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/tuning_store.hpp"

namespace stoker {

/// How `autotune_isolated` starts its child process, and how long it waits for it.
struct IsolatedSearch {
  /// The path of the child's program, and its arguments.
  std::vector<std::string> command;
  double timeout_seconds = 10;  ///< after which one run of a candidate has hung
  /// The parent does not see the buffers, so these two stand for them. Between them they must cover
  /// all that decides a trial and is not in the problem: trials are stored by them.
  std::string description{};
  std::vector<std::string_view> data{};
  bool resume = true;  ///< whether to go on from stored trials
  /// Gets the trials so far and the most that there will be, at the start and after each trial.
  std::function<void(std::size_t done, std::size_t most)> on_progress{};
};

/// Searches until the budget is spent, whatever the tuning mode, and stores the trials. If no
/// candidate works, the result is not finished and its trials say why. The problem's `run`,
/// `buffers` and `reference` are used in the child alone.
STOKER_API TuningResult autotune_isolated(const Device& device, const TuningProblem& problem,
                                          const IsolatedSearch& search);

/// Runs candidates until the parent has gone; the process should then exit. `prepare` completes
/// `problem` and returns the timed queue that `run` submits to. An Error from it is thrown in the
/// parent. `inputs` marks the buffers that candidates only read. From this call on, the process's
/// standard output goes to standard error, and it neither tunes groups nor caches builds.
STOKER_API void serve_candidates(const TuningProblem& problem,
                                 const std::function<Queue()>& prepare,
                                 const std::vector<bool>& inputs = {});

}  // namespace stoker
