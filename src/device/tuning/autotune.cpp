#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/fallback.hpp"
#include "stoker/tuning.hpp"
#include "tune/fingerprint.hpp"
#include "tune/store.hpp"
#include "tune/verification.hpp"

namespace stoker {
namespace {

/// The stored candidate to use for this very problem, if there is one.
std::optional<Configuration> reuse(tune::Record& record, tune::ConstrainedSpace& space,
                                   const Queue& queue, const TuningProblem& problem) {
  const std::string conditions = tune::conditions_of(problem);
  const auto known = std::ranges::find(record.verified, conditions, &tune::Verified::conditions);
  if (known != record.verified.end() && space.point(known->configuration))
    return known->configuration;
  tune::LocalEvaluator evaluator(queue, problem);
  auto right = tune::fastest_right(record, space, evaluator, problem.budget.seconds);
  if (right) tune::keep_verified(record, {conditions, *right});
  return right;
}

Configuration search(tune::Record& record, tune::ConstrainedSpace& space, const Queue& queue,
                     const TuningProblem& problem) {
  tune::LocalEvaluator evaluator(queue, problem);
  tune::run_search(record, space, evaluator, problem.budget, problem.seed, problem.on_trial);
  tune::require_success(record);
  tune::keep_verified(record, {tune::conditions_of(problem), record.best});
  return record.best;
}

std::string size_of(const TuningProblem& problem) {
  const auto& sizes = problem.size.sizes();
  return fmt::format("{}",
                     fmt::join(sizes.begin(), sizes.begin() + problem.size.dimensions(), "x"));
}

double seconds_of(const Configuration& chosen, const tune::Record& record) {
  if (chosen == record.best) return record.seconds;
  const auto trial = std::ranges::find(record.trials, chosen, &Trial::configuration);
  return trial == record.trials.end() ? record.default_seconds : trial->seconds;
}

}  // namespace

Tuned autotune(const Queue& queue, const TuningProblem& problem) {
  if (!problem.run) throw InvalidArgument(fmt::format("{} has no run to tune", problem.name));
  tune::ConstrainedSpace space(problem.space);
  const Configuration usual = space.configuration(space.default_point());
  const Device device = queue.device();
  tune::Key key =
      tune::key_for(device.info(), "search", problem.name, tune::fingerprint(problem, usual));
  key.size = tune::size_class(problem.size.sizes());

  const TuningMode mode = tune::mode();
  tune::Record record{key};
  if (mode != TuningMode::off) record = tune::find(key).value_or(record);
  record.key = key;
  std::optional<Configuration> chosen;
  if (space.point(record.best) && (record.finished || mode == TuningMode::stored)) {
    chosen = reuse(record, space, queue, problem);
    if (!chosen && mode == TuningMode::stored) {
      throw Error(
          fmt::format("no stored candidate for {} works at the size {}, and exploring is off",
                      problem.name, size_of(problem)));
    }
    // Those that failed at another size may be the ones that work at this.
    if (!chosen) record = {key};
  }
  if (!chosen && mode == TuningMode::on) chosen = search(record, space, queue, problem);
  if (chosen && *chosen != record.best) {
    report_fallback(
        "winner of " + problem.name,
        fmt::format("the fastest candidate for {}, {}, is wrong or does not run at the "
                    "size {}, so the slower {} is used there",
                    problem.name, record.best.text(), size_of(problem), chosen->text()));
  }
  raise_noted_fallback();
  return {tune::candidate_for(device, problem, chosen.value_or(usual)),
          chosen ? seconds_of(*chosen, record) : 0, record.default_seconds,
          std::move(record.trials)};
}

}  // namespace stoker
