#include "tune/verification.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "base/hash.hpp"
#include "tune/comparison.hpp"

namespace stoker::tune {
namespace {

/// In the order in which the search judged them, as far as the record tells: an export has no
/// trials.
std::vector<Configuration> in_search_order(const Record& record, const Configuration& usual) {
  std::vector<Configuration> order;
  const auto tried = std::ranges::find(record.trials, usual, &Trial::configuration);
  if (tried == record.trials.end() || tried->outcome != Outcome::wrong) order.push_back(usual);
  for (const Trial& trial : record.trials) {
    if (trial.outcome == Outcome::ok) order.push_back(trial.configuration);
  }
  order.push_back(record.best);
  return order;
}

std::vector<Configuration> fastest_first(const Record& record) {
  std::vector<Trial> trials = record.trials;
  std::erase_if(trials, [](const Trial& trial) { return trial.outcome != Outcome::ok; });
  std::ranges::stable_sort(trials, {}, &Trial::seconds);
  std::vector<Configuration> order{record.best};
  for (const Trial& trial : trials) order.push_back(trial.configuration);
  return order;
}

}  // namespace

std::string conditions_of(const TuningProblem& problem) {
  std::string text =
      fmt::format("{} {} {} {}", fmt::join(problem.size.sizes(), "x"), problem.tolerance,
                  problem.reference != nullptr, problem.check_writes);
  for (const Checked& buffer : problem.buffers) {
    const Layout layout = layout_of(buffer);
    text += fmt::format("\n{} {}", buffer.bytes.size(), layout.bytes);
    for (const auto& [kind, bytes, count, offset] : layout.fields)
      text += fmt::format(" {}:{}:{}:{}", static_cast<int>(kind), bytes, count, offset);
  }
  return hash(text);
}

std::optional<Configuration> fastest_right(const Record& record, ConstrainedSpace& space,
                                           LocalEvaluator& evaluator, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<Configuration> failed;
  const auto is_right = [&](const Configuration& configuration) {
    if (!space.point(configuration) || std::ranges::count(failed, configuration) != 0) return false;
    if (evaluator.check(configuration).outcome == Outcome::ok) return true;
    failed.push_back(configuration);
    return false;
  };
  // Without a reference, the first candidate that runs says what is right, as it did in the search.
  const std::vector<Configuration> order =
      in_search_order(record, space.configuration(space.default_point()));
  const auto first = std::ranges::find_if(order, is_right);
  if (first == order.end()) return std::nullopt;
  for (const Configuration& leader : fastest_first(record)) {
    if (leader == *first || is_right(leader)) return leader;
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() > seconds)
      break;
  }
  return *first;
}

}  // namespace stoker::tune
