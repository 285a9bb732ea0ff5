#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"
#include "run_arguments.hpp"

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
  /// What decides a trial's result beside the problem: these words, and the bytes of `data`.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] std::vector<std::string_view> data() const;

  TuningProblem problem;

 private:
  using Sizes = std::vector<std::string>;  ///< each an expression of the knobs

  /// The sizes of one candidate's launch.
  struct Geometry {
    Configuration configuration;
    Range range;
    std::optional<Group> group{};
    std::vector<std::optional<Local>> locals{};  ///< for each argument
  };

  [[nodiscard]] Sizes parse_sizes(const std::string& text, const char* what) const;
  void read_references(const std::vector<std::string>& references);
  [[nodiscard]] std::vector<std::size_t> evaluate(const Sizes& sizes,
                                                  const Configuration& configuration) const;
  [[nodiscard]] Geometry geometry_of(const Configuration& configuration) const;
  void launch(const Queue& queue, const Candidate& candidate);
  void take_layouts_from(const Kernel& kernel);

  const RunOptions& run_;
  const Configuration default_;
  Sizes range_;
  Sizes group_;
  std::vector<RunArgument> arguments_;
  std::vector<Sizes> local_bytes_;           ///< for each argument; empty for the other kinds
  std::vector<std::optional<Array>> right_;  ///< for each argument
  std::vector<Buffer<char>> buffers_;
  std::optional<Geometry> geometry_;  ///< the last candidate's, kept out of its timed runs
  bool has_launched_ = false;
};

}  // namespace stoker::cli
