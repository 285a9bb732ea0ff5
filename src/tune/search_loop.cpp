#include "tune/search_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "base/resources.hpp"
#include "tune/search.hpp"
#include "tune/store.hpp"

namespace stoker::tune {
namespace {

using Clock = std::chrono::steady_clock;

/// Each one that is chosen before the times of the others are known is chosen a little worse.
constexpr std::size_t kMostBuiltTogether = 8;

bool is_ok(const Trial& trial) { return trial.outcome == Outcome::ok; }

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The least of many noisy times is likely a lucky one.
void confirm(Record& record, Evaluator& evaluator) {
  constexpr std::size_t kFinalists = 4;
  constexpr std::size_t kRounds = 3;
  std::vector<Trial*> finalists;
  for (Trial& trial : record.trials) {
    if (is_ok(trial)) finalists.push_back(&trial);
  }
  record.seconds = 0;
  if (finalists.empty()) return;
  std::ranges::sort(finalists.begin() + 1, finalists.end(), {}, &Trial::seconds);
  finalists.resize(std::min(finalists.size(), 1 + kFinalists));
  std::vector<std::vector<double>> times(finalists.size());
  for (std::size_t round = 0; round < kRounds; ++round) {
    for (std::size_t at = 0; at < finalists.size(); ++at) {
      if (!is_ok(*finalists[at])) continue;
      *finalists[at] = evaluator.evaluate(finalists[at]->configuration, 0);
      times[at].push_back(finalists[at]->seconds);
    }
  }
  for (std::size_t at = 0; at < finalists.size(); ++at) {
    if (!is_ok(*finalists[at])) continue;
    std::ranges::sort(times[at]);
    const double seconds = finalists[at]->seconds = times[at][kRounds / 2];
    if (at == 0) record.default_seconds = seconds;
    if (record.seconds != 0 && record.seconds <= seconds) continue;
    record.seconds = seconds;
    record.best = finalists[at]->configuration;
  }
  if (record.seconds == 0) confirm(record, evaluator);
}

}  // namespace

void run_search(Record& record, ConstrainedSpace& space, Evaluator& evaluator, const Budget& budget,
                std::uint64_t seed, const std::function<void(const Trial&)>& on_trial) {
  if (budget.evaluations == 0 || !(budget.seconds > 0))
    throw InvalidArgument("a search needs a budget above zero");
  const Clock::time_point start = Clock::now();
  Search search(space, seed);
  const std::vector<Trial> earlier = std::exchange(record, {record.key}).trials;
  std::set<Point> known;
  for (const Trial& trial : earlier) {
    const std::optional<Point> point = space.point(trial.configuration);
    if (!point || !known.insert(*point).second) continue;
    search.tell(*point, time_of(trial));
    record.add(trial);
  }

  Clock::time_point saved = start;
  const auto evaluate = [&](const Point& point) {
    const Trial trial = evaluator.evaluate(space.configuration(point), record.seconds);
    search.tell(point, time_of(trial));
    record.add(trial);
    // The whole record is written each time, so a long one is written less often.
    if (seconds_since(saved) > 2e-4 * static_cast<double>(record.trials.size())) {
      try_to_save(record);
      saved = Clock::now();
    }
    if (on_trial) on_trial(trial);
  };
  if (record.trials.empty()) evaluate(space.default_point());
  // An evaluator may take its first results for the right ones, as it did before the interruption.
  if (const auto first = std::ranges::find_if(earlier, is_ok);
      first != earlier.end() && space.point(first->configuration))
    evaluator.evaluate(first->configuration, 0);
  const std::size_t together = std::min(usable_cores(), kMostBuiltTogether);
  while (seconds_since(start) < budget.seconds) {
    std::vector<Point> points;
    std::vector<Configuration> configurations;
    while (points.size() < together && record.trials.size() + points.size() < budget.evaluations) {
      const std::optional<Point> point = search.next();
      if (!point) break;
      points.push_back(*point);
      configurations.push_back(space.configuration(*point));
    }
    if (points.empty()) break;
    evaluator.expect(configurations);
    for (const Point& point : points) {
      if (seconds_since(start) < budget.seconds) evaluate(point);
    }
  }

  confirm(record, evaluator);
  record.finished = record.seconds != 0;
  // What failed throughout is most likely the program's fault, which its author will now mend.
  try_to_save(record.finished ? record : Record{record.key});
}

void require_success(const Record& record) {
  if (record.finished) return;
  const Trial& first = record.trials.at(0);
  throw Error(fmt::format("no candidate for {} worked; the first, {}: {}: {}", record.key.name,
                          first.configuration.text(), to_string(first.outcome), first.message));
}

}  // namespace stoker::tune
