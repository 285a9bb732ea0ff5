#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "stopwatch.hpp"
#include "table.hpp"
#include "text.hpp"
#include "tune/report.hpp"

namespace stoker::cli {
namespace {

std::optional<double> number_in(std::string field, char separator) {
  if (separator != ',') std::ranges::replace(field, ',', '.');
  if (field.starts_with('+')) field.erase(0, 1);
  const auto number = parse_number<double>(field);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

/// The columns before time_ms are the parameters.
struct MeasuredSpace {
  explicit MeasuredSpace(const std::string& path) {
    const Table table(path, {"time_ms"});
    const std::size_t times = table.column("time_ms");
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < times; ++column) {
      // An index, or a margin, has no name.
      if (table.names[column].empty()) continue;
      if (std::ranges::count(table.names, table.names[column]) > 1)
        throw Error(fmt::format("{} has two columns called {}", path, table.names[column]));
      columns.push_back(column);
      knobs.emplace_back(table.names[column], std::vector<std::string>{});
    }
    if (knobs.empty()) throw Error(fmt::format("{} has no parameter before time_ms", path));

    std::vector<std::set<std::string>> known_values(knobs.size());
    std::map<std::map<std::string, std::string>, std::size_t> lines;
    for (const Table::Row& row : table.rows) {
      Trial& trial = trials.emplace_back();
      for (std::size_t knob = 0; knob < knobs.size(); ++knob) {
        std::string value = row.fields[columns[knob]];
        if (value.empty()) table.fail(row, knobs[knob].name + " has no value");
        // A double would round a large integer, such as a mask of 64 bits.
        if (const auto integer = parse_number<std::int64_t>(value))
          value = fmt::format("{}", *integer);
        else if (const auto number = number_in(value, table.separator))
          value = fmt::format("{}", *number);
        if (known_values[knob].insert(value).second) knobs[knob].values.push_back(value);
        trial.configuration.values[knobs[knob].name] = value;
      }
      const std::string& time = row.fields[times];
      trial.seconds = number_in(time, table.separator).value_or(0) / 1e3;
      if (time.empty()) {
        trial.outcome = Outcome::launch_failed;
      } else if (trial.seconds <= 0) {
        table.fail(row, fmt::format("time_ms must be a positive number, or empty, not '{}'", time));
      }
      const auto [earlier, added] = lines.try_emplace(trial.configuration.values, row.line);
      if (!added) table.fail(row, fmt::format("this repeats line {}", earlier->second));
    }
  }

  std::vector<Knob> knobs;
  std::vector<Trial> trials;  ///< one for each row
};

}  // namespace

void replay_measured_space(const CommonOptions& common, const TuneOptions& options) {
  check_report_files(options);
  const MeasuredSpace space(options.replay);
  const Stopwatch watch;
  const std::vector<std::size_t> evaluated =
      replay_search(space.knobs, space.trials, options.budget.evaluations, options.seed);
  TuningResult result{.name = options.replay};
  for (const std::size_t row : evaluated) {
    const Trial& trial = result.trials.emplace_back(space.trials[row]);
    if (trial.outcome != Outcome::ok) continue;
    const bool is_first = result.default_seconds == 0;
    if (is_first) result.default_seconds = trial.seconds;
    if (is_first || trial.seconds < result.seconds)
      std::tie(result.best, result.seconds) = std::tie(trial.configuration, trial.seconds);
  }
  report_search(common, options, space.knobs, result,
                {{"evaluated", evaluated}, {"seconds", watch.seconds()}});
}

}  // namespace stoker::cli
