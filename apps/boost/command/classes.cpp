#include "command/classes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "train/trainer.hpp"

namespace stoker::boost {
namespace {

/// In rising order. Past the limit, not all.
std::set<float> distinct_labels(const DataFile& data, const Communicator& ranks) {
  std::set<float> own;
  for (std::size_t row = 0; row < data.rows && own.size() <= kMostClasses; ++row) {
    if (std::isfinite(data.labels[row])) own.insert(data.labels[row] + 0.0F);
  }
  const std::vector<float> all = ranks.all_gather(std::vector(own.begin(), own.end())).values;
  return {all.begin(), all.end()};
}

/// Text labels need an objective that has as many classes.
void check_names(const DataFile& data, const Objective& objective, const Parameters& parameters,
                 std::size_t count) {
  const std::size_t room = objective.is_multi_class() ? parameters.num_class : 2;
  std::string complaint;
  if (!objective.classifies())
    complaint = fmt::format("is text, but {} needs numbers", objective.name);
  else if (count < 2)
    complaint = "is the only label, so there is nothing to learn";
  else if (count > kMostClasses)
    complaint = fmt::format("is one of over {} labels, which is the limit", kMostClasses);
  else if (room != 0 && count > room)
    complaint = fmt::format("is the rarest of {} labels, too many for {}", count,
                            objective.is_multi_class() ? "num_class" : objective.name);
  if (complaint.empty()) return;
  std::vector<std::size_t> uses(count);
  for (const float label : data.labels) {
    if (!std::isnan(label)) ++uses[static_cast<std::size_t>(label)];
  }
  const auto rarest = std::ranges::min_element(data.labels, {}, [&](float label) {
    return std::isnan(label) ? SIZE_MAX : uses[static_cast<std::size_t>(label)];
  });
  if (rarest != data.labels.end())
    data.fail(rarest - data.labels.begin(), {DataFile::Use::label}, complaint);
}

}  // namespace

void find_classes(const DataFile& data, const Parameters& parameters, const Communicator& ranks,
                  Model& model) {
  const Objective objective = objective_for(parameters, model);
  if (!model.classes.names.empty())
    return check_names(data, objective, parameters, model.classes.names.size());
  if (!objective.classifies() || data.label_columns > 1) return;
  const std::set<float> labels = distinct_labels(data, ranks);
  const std::size_t wanted = objective.is_multi_class() ? parameters.num_class : 2;
  const auto is_usual = [&](float label) {
    return label_complaint(label, objective.labels, wanted) == nullptr;
  };
  // Labels that XGBoost takes mean what they do there.
  if (std::ranges::all_of(labels, is_usual) || (wanted != 0 && labels.size() != wanted)) return;
  if (labels.size() > kMostClasses)
    throw InvalidArgument(fmt::format(
        "the target has over {} values, too many for classes; try reg:squarederror", kMostClasses));
  model.classes.are_numbers = true;
  for (const float label : labels) model.classes.names.push_back(fmt::to_string(label));
}

void code_labels(DataFile& data, const Parameters& parameters, const Model& model) {
  const Objective objective = objective_for(parameters, model);
  const Classes& classes = model.classes;
  const std::size_t outputs =
      std::max({model.outputs(), classes.names.size(), std::size_t{parameters.num_class}});
  std::map<float, float> codes;
  for (const std::string& name : classes.are_numbers ? classes.names : std::vector<std::string>())
    codes.emplace(parse_float(name).value_or(0), codes.size());
  const bool are_bounds = objective.labels == Labels::interval;
  for (std::size_t at = 0; at < data.labels.size(); ++at) {
    const std::size_t row = at / data.label_columns;
    const DataFile::Field field{DataFile::Use::label, at % data.label_columns};
    float& label = data.labels[at];
    if (classes.are_numbers)
      label = !std::isnan(label) && codes.contains(label) ? codes.at(label) : NAN;
    if (std::isnan(label) && are_bounds)
      data.fail(row, field, "is a missing bound; where a time has none, give 0 below or inf above");
    if (std::isnan(label))
      data.fail(row, field,
                classes.names.empty() ? "is a missing label"
                                      : "is a missing label, or not one of the classes");
    if (const char* complaint = label_complaint(label, objective.labels, outputs))
      data.fail(
          row, field,
          fmt::format("is out of range: a label for {} must be {}", objective.name, complaint));
    if (are_bounds && field.column == 1 && (label < data.labels[at - 1] || label == 0))
      data.fail(row, field,
                "is out of range: an upper bound must be above 0, and not below the lower");
  }
  for (std::size_t row = 0; row < data.weights.size(); ++row) {
    if (const char* complaint = weight_complaint(data.weights[row]))
      data.fail(row, {DataFile::Use::weight},
                fmt::format("is out of range: a weight must be {}", complaint));
  }
}

}  // namespace stoker::boost
