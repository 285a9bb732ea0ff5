#pragma once

#include <optional>

#include "base/child_process.hpp"
#include "tune/kernel_problem.hpp"
#include "tune/search_loop.hpp"

namespace stoker::cli {

/// Evaluates candidates in a second `stoker tune`, which it replaces if one hangs or crashes.
class IsolatedEvaluator : public tune::Evaluator {
 public:
  explicit IsolatedEvaluator(const TuneOptions& options) : options_(options) {}

  void expect(std::span<const Configuration> configurations) override;
  Trial evaluate(const Configuration& configuration, double to_beat) override;

 private:
  void start_if_need_be();
  Trial ask(const Configuration& configuration, double to_beat);

  const TuneOptions& options_;
  std::optional<ChildProcess> child_;
  std::optional<Configuration> first_right_;
};

/// The second process. It returns when the first has gone.
void serve_evaluations(const CommonOptions& common, KernelProblem& kernel);

}  // namespace stoker::cli
