#pragma once

#include <functional>
#include <span>
#include <string>

#include "tune/constrained_space.hpp"
#include "tune/record.hpp"

namespace stoker::tune {

/// Whatever builds, runs, checks and times candidates.
class Evaluator {
 public:
  virtual ~Evaluator() = default;
  /// These come next, so their builds can start.
  virtual void expect(std::span<const Configuration> configurations) = 0;
  /// Runs that are far slower than `to_beat`, which is 0 at first, need not be repeated.
  virtual Trial evaluate(const Configuration& configuration, double to_beat) = 0;
};

/// Searches on from the trials that `record` has, until the budget is spent, and stores it as it
/// goes. It ends by timing the leaders and the default again, in turns.
void run_search(Record& record, ConstrainedSpace& space, Evaluator& evaluator, const Budget& budget,
                std::uint64_t seed, const std::function<void(const Trial&)>& on_trial);

/// Throws Error, with the first failure, if no candidate worked.
void require_success(const Record& record);

}  // namespace stoker::tune
