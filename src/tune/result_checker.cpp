#include "tune/result_checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "tune/comparison.hpp"

namespace stoker::tune {
namespace {

bool overlaps(const detail::BufferUse& use, const Checked& buffer) {
  const detail::Memory& used = use.memory;
  const detail::Memory& own = detail::Access::memory(buffer.bytes);
  return used.base == own.base && used.offset < own.offset + own.bytes &&
         own.offset < used.offset + used.bytes;
}

bool is_input(const Checked& buffer, const ResultChecker::Uses& uses) {
  const auto reads = [&](const auto& use) { return overlaps(use, buffer); };
  const auto writes = [&](const auto& use) { return overlaps(use, buffer) && !use.is_only_read; };
  return std::ranges::any_of(uses, reads) && std::ranges::none_of(uses, writes);
}

/// Cleared integers may be counters that give places in another output. If they were altered, that
/// one would overflow.
bool may_index_other_outputs(const Checked& buffer, const ResultChecker::Uses& uses) {
  const auto is_floating = [](const detail::Numbers& field) {
    return field.kind == detail::Numbers::Kind::floating;
  };
  const auto writes_another = [&](const auto& use) {
    return !use.is_only_read && !overlaps(use, buffer);
  };
  return !std::ranges::all_of(layout_of(buffer).fields, is_floating) &&
         (uses.empty() || std::ranges::any_of(uses, writes_another));
}

bool alters_anything(const std::vector<std::optional<Altered>>& start) {
  return std::ranges::any_of(start, &std::optional<Altered>::has_value);
}

}  // namespace

ResultChecker::ResultChecker(Queue queue, const TuningProblem& problem, std::vector<bool> inputs)
    : queue_(std::move(queue)), problem_(problem), inputs_(std::move(inputs)) {
  inputs_.resize(problem.buffers.size());
  for (const Checked& buffer : problem.buffers) {
    originals_.push_back(queue_.allocate<char>(buffer.bytes.size(), {.tag = "stoker tuning"}));
    queue_.copy(buffer.bytes, originals_.back());
  }
}

ResultChecker::~ResultChecker() {
  try {
    restore();
  } catch (const Error&) {
    // The device is lost, and the caller is being told so.
  }
}

void ResultChecker::restore() const {
  for (std::size_t at = 0; at < originals_.size(); ++at)
    queue_.copy(originals_[at], problem_.buffers[at].bytes);
}

void ResultChecker::run_reference() {
  if (!problem_.reference) return;
  problem_.reference();
  right_ = contents();
}

ResultChecker::Contents ResultChecker::contents() const {
  Contents all;
  for (const Checked& buffer : problem_.buffers) all.push_back(queue_.download(buffer.bytes));
  return all;
}

ResultChecker::Contents ResultChecker::run_from(const Start& start, const Work& work) const {
  restore();
  for (std::size_t at = 0; at < start.size(); ++at) {
    if (start[at]) queue_.upload(start[at]->bytes, problem_.buffers[at].bytes);
  }
  work(nullptr);
  Contents left(start.size());
  for (std::size_t at = 0; at < start.size(); ++at) {
    if (start[at]) left[at] = queue_.download(problem_.buffers[at].bytes);
  }
  return left;
}

ResultChecker::Start ResultChecker::altered_outputs(const Work& baseline, const Uses& uses) const {
  const std::size_t count = originals_.size();
  const auto altered = [&](std::size_t at, Bytes before, Reach reach) {
    return alter(before, (*right_)[at], layout_of(problem_.buffers[at]), problem_.tolerance, reach);
  };
  Start outputs(count);
  Start probes(count);
  for (std::size_t at = 0; at < count; ++at) {
    if (inputs_[at]) continue;
    const Checked& buffer = problem_.buffers[at];
    const std::vector<char> before = queue_.download(originals_[at]);
    if (before != (*right_)[at]) {
      const bool is_risky = may_index_other_outputs(buffer, uses);
      outputs[at] = altered(at, before, is_risky ? Reach::already_right : Reach::cleared_too);
    } else if (!is_input(buffer, uses)) {
      probes[at] = altered(at, before, Reach::probe);
    }
  }
  if (!alters_anything(probes)) return outputs;
  // A buffer that a run leaves as it was is either an input, or an output that held the answer.
  const Contents left = run_from(probes, baseline);
  for (std::size_t at = 0; at < count; ++at) {
    if (probes[at] && left[at] != probes[at]->bytes)
      outputs[at] = altered(at, (*right_)[at], Reach::already_right);
  }
  return outputs;
}

std::optional<ResultChecker::SecondRun> ResultChecker::plan_second_run(const Work& work,
                                                                       const Uses& uses) const {
  const Work reference = [&](Uses*) { problem_.reference(); };
  Start start = altered_outputs(problem_.reference ? reference : work, uses);
  if (!alters_anything(start)) return std::nullopt;
  Contents expected = run_from(start, work);
  // The work may race on values that it was never meant to see, and then they prove nothing.
  if (difference(run_from(start, work), start, expected)) return std::nullopt;
  std::optional<Contents> by_reference;
  if (problem_.reference) by_reference = run_from(start, reference);
  return SecondRun{std::move(start), std::move(expected), std::move(by_reference)};
}

std::optional<std::string> ResultChecker::difference(const Contents& left, const Start& start,
                                                     const Contents& expected) const {
  for (std::size_t at = 0; at < start.size(); ++at) {
    if (!start[at]) continue;
    if (const auto found = find_difference(left[at], *start[at], expected[at], (*right_)[at],
                                           layout_of(problem_.buffers[at]), problem_.tolerance)) {
      return fmt::format(
          "it relies on what buffer {} held, as if it skipped a write: with other values there, {}",
          at + 1, *found);
    }
  }
  return std::nullopt;
}

std::optional<std::string> ResultChecker::fault_of(const Work& work) {
  const bool plans = problem_.check_writes && !has_planned_;
  Uses uses;
  restore();
  work(plans ? &uses : nullptr);
  if (!right_) right_ = contents();
  for (std::size_t at = 0; at < problem_.buffers.size(); ++at) {
    const Checked& buffer = problem_.buffers[at];
    if (const auto found = find_difference(queue_.download(buffer.bytes), (*right_)[at],
                                           layout_of(buffer), problem_.tolerance)) {
      return fmt::format("in buffer {}, {}", at + 1, *found);
    }
  }

  if (plans) {
    second_ = plan_second_run(work, uses);
    has_planned_ = true;
  }
  if (!second_) return std::nullopt;
  auto& [start, expected, by_reference] = *second_;
  const Contents left = run_from(start, work);
  if (by_reference && !difference(left, start, *by_reference))
    expected = *std::exchange(by_reference, std::nullopt);
  return difference(left, start, expected);
}

}  // namespace stoker::tune
