#include "tune/record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"

namespace stoker {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 6> kOutcomes{"ok",    "build failed", "launch failed",
                                                    "wrong", "hung",         "crashed"};
constexpr const char* kFormat = "stoker tuning";

}  // namespace

std::string_view to_string(Outcome outcome) {
  return kOutcomes.at(static_cast<std::size_t>(outcome));
}

std::int64_t Configuration::operator[](const std::string& knob) const {
  const auto found = values.find(knob);
  const auto number =
      found == values.end() ? std::nullopt : parse_number<std::int64_t>(found->second);
  if (!number) throw InvalidArgument(fmt::format("{} is not a whole number in '{}'", knob, text()));
  return *number;
}

std::string Configuration::text() const {
  std::string text;
  for (const auto& [name, value] : values)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text;
}

void to_json(Json& json, const Configuration& configuration) { json = configuration.values; }
void from_json(const Json& json, Configuration& configuration) {
  json.get_to(configuration.values);
}

void to_json(Json& json, Outcome outcome) { json = to_string(outcome); }
void from_json(const Json& json, Outcome& outcome) {
  const auto* found = std::ranges::find(kOutcomes, json.get<std::string>());
  if (found == kOutcomes.end()) throw Error(fmt::format("{} is not an outcome", json.dump()));
  outcome = static_cast<Outcome>(found - kOutcomes.begin());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, configuration, outcome, seconds, message)

namespace tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Key, kind, name, problem, size, backend, device, driver)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verified, conditions, configuration)

void to_json(Json& json, const Record& record) {
  json = {{"key", record.key},       {"finished", record.finished},
          {"best", record.best},     {"seconds", record.seconds},
          {"trials", record.trials}, {"default_seconds", record.default_seconds}};
  if (!record.verified.empty()) json["verified"] = record.verified;
}

void from_json(const Json& json, Record& record) {
  json.at("key").get_to(record.key);
  json.at("finished").get_to(record.finished);
  json.at("best").get_to(record.best);
  json.at("seconds").get_to(record.seconds);
  json.at("default_seconds").get_to(record.default_seconds);
  json.at("trials").get_to(record.trials);
  if (json.contains("verified")) json["verified"].get_to(record.verified);
}

void Record::add(const Trial& trial) {
  trials.push_back(trial);
  if (trial.outcome != Outcome::ok) return;
  if (default_seconds == 0) default_seconds = trial.seconds;
  if (seconds == 0 || trial.seconds < seconds) {
    seconds = trial.seconds;
    best = trial.configuration;
  }
}

Key key_for(const DeviceInfo& device, std::string kind, std::string name, std::string problem) {
  // Containers and ranks see different numbers of one CPU's cores.
  return {std::move(kind),
          std::move(name),
          std::move(problem),
          "",
          std::string(to_string(device.backend)),
          fmt::format("{}, {} units", device.name, device.compute_units),
          device.driver};
}

std::string size_class(const Shape& size) {
  std::vector<std::size_t> tops;
  for (const std::size_t side : size) tops.push_back(std::bit_ceil(std::min(side, SIZE_MAX / 2)));
  while (tops.size() > 1 && tops.back() == 1) tops.pop_back();
  return fmt::format("{}", fmt::join(tops, "x"));
}

std::string encode(std::span<const Record> records) {
  const Json document{{"format", kFormat}, {"version", kFormatVersion}, {"results", records}};
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::vector<Record> decode(std::string_view document) {
  constexpr int kMaxDepth = 16;
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > kMaxDepth) throw Error("it nests too deeply to be Stoker's tuning results");
    return true;
  };
  try {
    const Json json = Json::parse(document, limit_depth);
    if (!json.contains("format") || json["format"] != kFormat)
      throw Error("it does not hold Stoker's tuning results");
    if (const double version = json.at("version"); version > kFormatVersion) {
      throw NewerFormat(fmt::format("it has version {}, and this Stoker reads up to {}; upgrade it",
                                    version, kFormatVersion));
    }
    auto records = json.at("results").get<std::vector<Record>>();
    for (const Record& record : records) {
      for (const Trial& trial : record.trials) {
        if (trial.outcome == Outcome::ok && trial.seconds <= 0)
          throw Error(fmt::format("a trial of {} has no time", record.key.name));
      }
    }
    return records;
  } catch (const Json::exception& error) {
    throw Error(error.what());
  }
}

}  // namespace tune
}  // namespace stoker
