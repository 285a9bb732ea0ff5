#pragma once

#include "method/steps.hpp"

namespace stoker::class2d {

/// RELION's files of each iteration, under one root.
class Outputs {
 public:
  Outputs(const Problem& problem, std::string root);

  /// optimiser.star comes last, so an iteration that has one is whole.
  void write(const State& state) const;
  /// Removes the numbered files that another run left after this state's, but for `spared`, and its
  /// page, whose command would choose among classes that are gone.
  void remove_later(const State& state, const std::filesystem::path& spared) const;

 private:
  [[nodiscard]] std::string data_star(const State& state) const;

  const Problem& problem_;
  std::string root_;
  std::string data_head_;
  std::vector<std::string> kept_columns_;  ///< of each particle
};

/// `prefix` is the root with the iteration.
std::string model_star(const Problem& problem, const State& state, const std::string& prefix);
std::string sampling_star(const Problem& problem, const State& state);
std::string optimiser_star(const Problem& problem, const State& state, const std::string& root,
                           std::uint32_t number, const std::string& prefix);
/// The labels in an optimiser.star, and in the files beside it, that no longer say what a run with
/// these settings wrote.
std::vector<std::string> edited_settings(const Settings& settings, const Geometry& geometry,
                                         const std::string& optimiser);

}  // namespace stoker::class2d
