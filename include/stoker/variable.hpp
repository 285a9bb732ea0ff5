#pragma once

#include <memory>

#include "stoker/numbers.hpp"

namespace stoker {

/// A number that can be changed between the replays of a graph. It stands wherever a number does,
/// as the argument of a launch or the operand of an expression.
///
///     stoker::Variable rate(0.1F);
///     auto step = queue.capture([&] { queue.launch(descend, {count}, weights, slopes, rate); });
///     rate.set(0.05F);
///     queue.replay(step);
///
/// Work takes the value that it has when the work is submitted, or replayed. A cheap handle, safe
/// to share between threads.
class STOKER_API Variable {
 public:
  explicit Variable(Number value);

  /// The value that work would take now.
  [[nodiscard]] Number value() const;
  /// Changes the value. Throws InvalidArgument unless `value` has the type of the first one.
  void set(Number value) const;

 private:
  friend detail::Access;
  std::shared_ptr<detail::VariableState> state_;
};

}  // namespace stoker
