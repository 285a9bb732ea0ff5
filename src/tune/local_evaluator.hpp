#pragma once

#include <functional>
#include <vector>

#include "tune/result_checker.hpp"
#include "tune/search_loop.hpp"

namespace stoker::tune {

/// Evaluates a problem's candidates in this process. The buffers are as they were once it is gone.
class LocalEvaluator : public Evaluator {
 public:
  /// `problem` must outlive it. `inputs` marks the buffers that are known to be only read.
  LocalEvaluator(Queue queue, const TuningProblem& problem, std::vector<bool> inputs = {});

  void expect(std::span<const Configuration> configurations) override;
  /// Throws DeviceError if the device is lost, since no later candidate could run.
  Trial evaluate(const Configuration& configuration, double to_beat) override;
  /// The same without the timing.
  Trial check(const Configuration& configuration);

  /// Called before each run.
  std::function<void()> on_run = [] {};

 private:
  /// Builds and judges the candidate, and if it is right asks `measure` for its time.
  Trial attempt(const Configuration& configuration,
                const std::function<double(const Candidate&)>& measure);
  double run(const Candidate& candidate, ResultChecker::Uses* uses);
  double median_seconds(const Candidate& candidate, double to_beat);
  void wait_for_expected_builds();

  const Queue queue_;
  const TuningProblem& problem_;
  ResultChecker checker_;
  std::vector<Program> expected_;
};

/// Starts the candidate's build.
Candidate candidate_for(const Device& device, const TuningProblem& problem,
                        const Configuration& configuration);

}  // namespace stoker::tune
