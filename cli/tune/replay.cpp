#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "stopwatch.hpp"
#include "table.hpp"
#include "tune/report.hpp"
#include "tune/search.hpp"
#include "tune/search_loop.hpp"

namespace stoker::cli {
namespace {

/// The rows of a table, without their times.
class Rows : public tune::Domain {
 public:
  bool contains(const tune::Point& point) override { return numbers.contains(point); }
  std::optional<tune::Point> draw(tune::Random& random) override {
    return tune::take_random(undrawn, random);
  }

  std::map<tune::Point, std::size_t> numbers;
  std::vector<tune::Point> undrawn;
};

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

    std::vector<std::map<std::string, std::uint32_t>> indices(knobs.size());
    for (const Table::Row& row : table.rows) {
      tune::Point point;
      Trial& trial = trials.emplace_back();
      for (std::size_t knob = 0; knob < knobs.size(); ++knob) {
        std::string value = row.fields[columns[knob]];
        if (value.empty()) table.fail(row, knobs[knob].name + " has no value");
        // A double would round a large integer, such as a mask of 64 bits.
        if (const auto integer = parse_number<std::int64_t>(value))
          value = fmt::format("{}", *integer);
        else if (const auto number = number_in(value, table.separator))
          value = fmt::format("{}", *number);
        const auto [found, added] = indices[knob].try_emplace(value, indices[knob].size());
        if (added) knobs[knob].values.push_back(value);
        point.push_back(found->second);
        trial.configuration.values[knobs[knob].name] = value;
      }
      const std::string& time = row.fields[times];
      trial.seconds = number_in(time, table.separator).value_or(0) / 1e3;
      if (time.empty()) {
        trial.outcome = Outcome::launch_failed;
      } else if (trial.seconds <= 0) {
        table.fail(row, fmt::format("time_ms must be a positive number, or empty, not '{}'", time));
      }
      const auto [earlier, added] = rows.numbers.try_emplace(point, trials.size() - 1);
      if (!added)
        table.fail(row, fmt::format("this repeats line {}", table.rows[earlier->second].line));
      rows.undrawn.push_back(std::move(point));
    }
    for (const Knob& knob : knobs) rows.values.push_back(knob.values);
  }

  std::vector<Knob> knobs;
  Rows rows;
  std::vector<Trial> trials;  ///< one for each row
};

}  // namespace

void replay_search(const CommonOptions& common, const TuneOptions& options) {
  check_report_files(options);
  MeasuredSpace space(options.replay);
  const Stopwatch watch;
  tune::Search search(space.rows, options.seed);
  tune::Record record;
  record.key.name = options.replay;
  std::vector<std::size_t> evaluated;
  while (evaluated.size() < options.budget.evaluations) {
    const std::optional<tune::Point> point = search.next();
    if (!point) break;
    const Trial& trial = space.trials[evaluated.emplace_back(space.rows.numbers.at(*point))];
    search.tell(*point, tune::time_of(trial));
    record.add(trial);
  }
  report_search(common, options, space.knobs, record,
                {{"evaluated", evaluated}, {"seconds", watch.seconds()}});
}

}  // namespace stoker::cli
