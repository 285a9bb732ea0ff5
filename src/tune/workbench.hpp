#pragma once

#include <map>
#include <string>
#include <vector>

#include "tune/campaign.hpp"

namespace stoker::tune {

/// Evaluates a problem's candidates in this process. The buffers are as they were once it is gone.
class Workbench : public Evaluator {
 public:
  /// `problem` must outlive it.
  Workbench(Queue queue, const TuningProblem& problem);
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench() override;

  void expect(std::span<const Configuration> configurations) override;
  /// Throws DeviceError if the device is lost, since no later candidate could run.
  Trial evaluate(const Configuration& configuration, double to_beat) override;

  /// Called before each run.
  std::function<void()> on_run = [] {};

 private:
  void restore() const;
  double run(const Candidate& candidate);
  [[nodiscard]] std::vector<std::vector<char>> contents() const;
  [[nodiscard]] std::optional<std::string> fault_in_results();

  const Queue queue_;
  const TuningProblem& problem_;
  std::vector<Buffer<char>> originals_;
  std::optional<std::vector<std::vector<char>>> right_;
};

/// Starts the candidate's build.
Candidate candidate_for(const Device& device, const TuningProblem& problem,
                        const Configuration& configuration);

}  // namespace stoker::tune
