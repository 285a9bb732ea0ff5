#include "tune/report.hpp"

#include <algorithm>
#include <map>

#include "table.hpp"
#include "text.hpp"

namespace stoker::cli {
namespace {

/// A replay reads this too.
std::string trials_as_csv(const std::vector<Knob>& knobs, const std::vector<Trial>& trials) {
  std::string text;
  for (const Knob& knob : knobs) text += csv_field(knob.name) + ',';
  text += "time_ms,outcome,message\n";
  for (const Trial& trial : trials) {
    for (const Knob& knob : knobs)
      text += csv_field(trial.configuration.values.at(knob.name)) + ',';
    if (trial.outcome == Outcome::ok) text += fmt::format("{:.6g}", trial.seconds * 1e3);
    std::string message = trial.message;
    std::ranges::replace_if(
        message, [](char it) { return it == '\n' || it == '\r'; }, ' ');
    text += fmt::format(",{},{}\n", to_string(trial.outcome), csv_field(message));
  }
  return text;
}

}  // namespace

Json as_json(const Configuration& configuration) {
  Json json = Json::object();
  for (const auto& [name, value] : configuration.values) {
    const auto number = parse_number<std::int64_t>(value);
    json[name] = number && std::to_string(*number) == value ? Json(*number) : Json(value);
  }
  return json;
}

void check_report_files(const TuneOptions& options) {
  namespace fs = std::filesystem;
  std::vector<fs::path> seen;
  for (const std::string& path : {options.replay, options.csv, options.svg}) {
    if (path.empty() || (fs::exists(path) && fs::is_other(path))) continue;
    const fs::path whole = fs::weakly_canonical(fs::absolute(path));
    if (std::ranges::count(seen, whole) != 0) throw UsageError(path + " is named twice");
    seen.push_back(whole);
    if (path != options.replay) check_writable(path);
  }
}

void report_search(const CommonOptions& common, const TuneOptions& options,
                   const std::vector<Knob>& knobs, const TuningResult& result, Json facts) {
  if (!options.csv.empty()) write_atomically(options.csv, trials_as_csv(knobs, result.trials));
  if (!options.svg.empty()) write_atomically(options.svg, plot_as_svg(result));
  std::map<std::string_view, std::size_t> outcomes;
  for (const Trial& trial : result.trials) ++outcomes[to_string(trial.outcome)];
  const auto usual = std::ranges::find(result.trials, Outcome::ok, &Trial::outcome);
  const bool found = usual != result.trials.end();
  const double gain = result.default_seconds / result.seconds;

  if (common.json) {
    facts["evaluations"] = result.trials.size();
    facts["outcomes"] = outcomes;
    facts["best"] = found ? as_json(result.best) : Json();
    facts["best_ms"] = found ? Json(result.seconds * 1e3) : Json();
    facts["default"] = found ? as_json(usual->configuration) : Json();
    facts["default_ms"] = found ? Json(result.default_seconds * 1e3) : Json();
    facts["gain"] = found ? Json(gain) : Json();
    return print_json(facts);
  }
  fmt::print("tried     {}", result.trials.size());
  for (const auto& [outcome, count] : outcomes) fmt::print(", {} {}", count, outcome);
  fmt::print("\n");
  if (!found) return;
  fmt::print("{:<9} {:.4g} ms  {}\n", usual == result.trials.begin() ? "default" : "first ok",
             result.default_seconds * 1e3, usual->configuration.text());
  fmt::print("best      {:.4g} ms  {}\n", result.seconds * 1e3, result.best.text());
  fmt::print("gain      {:.2f} times\n", gain);
}

}  // namespace stoker::cli
