#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/fallback.hpp"
#include "base/hash.hpp"
#include "device/tuning/isolation.hpp"
#include "tune/fingerprint.hpp"
#include "tune/results.hpp"
#include "tune/store.hpp"

namespace stoker {
namespace {

/// Of all that decides a trial. Stored trials are found by it, so its form must not change.
std::string isolated_fingerprint(const TuningProblem& problem, const Configuration& usual,
                                 const IsolatedSearch& search) {
  std::string text = fmt::format("{} {} {}", tune::fingerprint(problem, usual), search.description,
                                 problem.tolerance);
  for (const std::string_view bytes : search.data) text += hash(bytes);
  if (problem.size.sizes() != tune::Shape{1, 1, 1})
    text += fmt::format(" {}", fmt::join(problem.size.sizes(), "x"));
  return hash(text);
}

}  // namespace

TuningResult autotune_isolated(const Device& device, const TuningProblem& problem,
                               const IsolatedSearch& search) {
  if (search.command.empty() || !(search.timeout_seconds > 0))
    throw InvalidArgument("an isolated search needs a command, and a timeout above zero");
  tune::ConstrainedSpace space(problem.space);
  const Configuration usual = space.configuration(space.default_point());
  const tune::Key key = tune::key_for(device.info(), "search", problem.name,
                                      isolated_fingerprint(problem, usual, search));
  tune::Record record{key};
  if (search.resume) record = tune::find(key).value_or(record);

  const std::size_t most =
      std::max(record.trials.size(), std::min(problem.budget.evaluations, space.most_points()));
  const auto report_progress = [&] {
    if (search.on_progress) search.on_progress(record.trials.size(), most);
  };
  report_progress();
  // The key covers the exact arguments, so the conditions need only say how the winner was checked.
  const std::string conditions = problem.check_writes ? "writes checked" : "results checked";
  const bool is_verified =
      std::ranges::count(record.verified, conditions, &tune::Verified::conditions) != 0;
  if (!is_verified || record.trials.size() < most) {
    IsolatedEvaluator evaluator(search);
    const auto on_trial = [&](const Trial& trial) {
      if (problem.on_trial) problem.on_trial(trial);
      report_progress();
    };
    tune::run_search(record, space, evaluator, problem.budget, problem.seed, on_trial);
    if (record.finished) tune::keep_verified(record, {conditions, record.best});
  }
  raise_noted_fallback();
  return tune::as_result(std::move(record));
}

}  // namespace stoker
