#include "tune/report.hpp"

#include <algorithm>
#include <map>

#include "base/files.hpp"
#include "base/text.hpp"
#include "table.hpp"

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

void write(const std::string& path, const std::string& text) {
  AtomicFile file(path);
  file.write(text);
  file.sync();
  file.commit();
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
    if (path != options.replay) const AtomicFile probe(path);
  }
}

void report_search(const CommonOptions& common, const TuneOptions& options,
                   const std::vector<Knob>& knobs, const tune::Record& record, Json facts) {
  if (!options.csv.empty()) write(options.csv, trials_as_csv(knobs, record.trials));
  if (!options.svg.empty()) write(options.svg, plot_as_svg(record));
  std::map<std::string_view, std::size_t> outcomes;
  for (const Trial& trial : record.trials) ++outcomes[to_string(trial.outcome)];
  const auto usual = std::ranges::find(record.trials, Outcome::ok, &Trial::outcome);
  const bool found = usual != record.trials.end();
  const double gain = record.default_seconds / record.seconds;

  if (common.json) {
    facts["evaluations"] = record.trials.size();
    facts["outcomes"] = outcomes;
    facts["best"] = found ? as_json(record.best) : Json();
    facts["best_ms"] = found ? Json(record.seconds * 1e3) : Json();
    facts["default"] = found ? as_json(usual->configuration) : Json();
    facts["default_ms"] = found ? Json(record.default_seconds * 1e3) : Json();
    facts["gain"] = found ? Json(gain) : Json();
    return print_json(facts);
  }
  fmt::print("tried     {}", record.trials.size());
  for (const auto& [outcome, count] : outcomes) fmt::print(", {} {}", count, outcome);
  fmt::print("\n");
  if (!found) return;
  fmt::print("{:<9} {:.4g} ms  {}\n", usual == record.trials.begin() ? "default" : "first ok",
             record.default_seconds * 1e3, usual->configuration.text());
  fmt::print("best      {:.4g} ms  {}\n", record.seconds * 1e3, record.best.text());
  fmt::print("gain      {:.2f} times\n", gain);
}

}  // namespace stoker::cli
