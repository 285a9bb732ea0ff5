#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"
#include "run_arguments.hpp"
#include "tune/constrained_space.hpp"
#include "tune/formula.hpp"

namespace stoker::cli {

/// The command line of `stoker tune`, as a problem for the library.
class KernelProblem {
 public:
  /// Checks the command line and reads the files, without a device.
  KernelProblem(const SourceOptions& source, const RunOptions& run, const TuneOptions& options);
  KernelProblem(const KernelProblem&) = delete;
  KernelProblem& operator=(const KernelProblem&) = delete;
  ~KernelProblem() = default;

  /// Uploads the arrays, and gives `problem` its buffers and its run.
  void put_on(const Queue& queue);
  /// For each of those buffers, whether it is not an output.
  [[nodiscard]] std::vector<bool> inputs() const;
  /// Of all that decides a trial's result.
  [[nodiscard]] std::string fingerprint() const;

  TuningProblem problem;
  tune::ConstrainedSpace space;

 private:
  using Sizes = std::vector<tune::Formula>;

  [[nodiscard]] Sizes parse_sizes(const std::string& text, const char* what) const;
  void read_references(const std::vector<std::string>& references);
  std::vector<std::size_t> evaluate(Sizes& sizes, const Configuration& configuration);
  void launch(const Queue& queue, const Candidate& candidate);
  void take_layouts_from(const Kernel& kernel);

  const RunOptions& run_;
  Sizes range_;
  Sizes group_;
  std::vector<RunArgument> arguments_;
  std::vector<Sizes> local_bytes_;           ///< for each argument; empty for the other kinds
  std::vector<std::optional<Array>> right_;  ///< for each argument
  std::vector<Buffer<char>> buffers_;
  bool has_launched_ = false;
};

}  // namespace stoker::cli
