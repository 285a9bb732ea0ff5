#pragma once

#include <optional>

#include "base/child_process.hpp"
#include "stoker/isolated_tuning.hpp"
#include "tune/search_loop.hpp"

namespace stoker {

/// Evaluates candidates in a child process, which it replaces if one hangs or crashes.
class IsolatedEvaluator : public tune::Evaluator {
 public:
  /// `search` must outlive it.
  explicit IsolatedEvaluator(const IsolatedSearch& search) : search_(search) {}

  void expect(std::span<const Configuration> configurations) override;
  Trial evaluate(const Configuration& configuration, double to_beat) override;

 private:
  void start_if_need_be();
  Trial ask(const Configuration& configuration, double to_beat);

  const IsolatedSearch& search_;
  std::optional<ChildProcess> child_;
  std::optional<Configuration> first_right_;
  bool has_reference_ = false;  ///< as the child has said
};

}  // namespace stoker
