#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stoker/tuning.hpp"
#include "tune/alteration.hpp"
#include "tune/candidate_run.hpp"

namespace stoker::tune {

/// Decides whether a candidate leaves the right results in a problem's buffers.
///
/// A first run starts from the buffers as the user gave them. That cannot show a write that was
/// skipped where the value was right already, so a second run starts with those values altered.
/// What it must leave is learnt by running the reference, or the first candidate, from the same
/// start.
class ResultChecker {
 public:
  using Uses = std::vector<detail::BufferUse>;
  /// Runs a candidate to its end, and lists its launches' buffers if it is given a list.
  using Work = std::function<void(Uses*)>;

  /// `problem` must outlive it. A buffer that is marked in `inputs` is never altered.
  ResultChecker(Queue queue, const TuningProblem& problem, std::vector<bool> inputs);
  ResultChecker(const ResultChecker&) = delete;
  ResultChecker& operator=(const ResultChecker&) = delete;
  /// Leaves the buffers as the user gave them.
  ~ResultChecker();

  /// Call it first. It is apart from the constructor so that the buffers are restored if it throws.
  void run_reference();
  void restore() const;
  /// Empty if the work is right.
  [[nodiscard]] std::optional<std::string> fault_of(const Work& work);

 private:
  using Contents = std::vector<std::vector<char>>;
  /// For each buffer, what it holds before a run, if that is not what the user gave.
  using Start = std::vector<std::optional<Altered>>;

  struct SecondRun {
    Start start;
    Contents expected;
    /// A reference may simply upload its answers, which says nothing of a kernel that works in
    /// place. So this replaces `expected` only once some candidate has matched it.
    std::optional<Contents> by_reference;
  };

  [[nodiscard]] Contents contents() const;
  /// What the altered buffers hold afterwards.
  [[nodiscard]] Contents run_from(const Start& start, const Work& work) const;
  [[nodiscard]] Start altered_outputs(const Work& baseline, const Uses& uses) const;
  [[nodiscard]] std::optional<SecondRun> plan_second_run(const Work& work, const Uses& uses) const;
  [[nodiscard]] std::optional<std::string> difference(const Contents& left, const Start& start,
                                                      const Contents& expected) const;

  const Queue queue_;
  const TuningProblem& problem_;
  std::vector<bool> inputs_;
  std::vector<Buffer<char>> originals_;
  std::optional<Contents> right_;
  bool has_planned_ = false;
  std::optional<SecondRun> second_;
};

}  // namespace stoker::tune
