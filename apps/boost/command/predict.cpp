#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "command/shared_rows.hpp"
#include "model/format.hpp"
#include "model/predictor.hpp"

namespace stoker::boost {
namespace {

std::string likeliest_class(const Model& model, std::span<const float> chances) {
  const float threshold = model.objective.link == layout::IDENTITY ? 0 : 0.5F;
  const std::size_t code = chances.size() == 1
                               ? chances[0] > threshold
                               : std::ranges::max_element(chances) - chances.begin();
  return name_of_class(model, code);
}

}  // namespace

std::string as_csv_cell(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string name_of_feature(const Model& model, std::size_t place) {
  const std::string& name = model.features[place].name;
  return name.empty() ? fmt::format("f{}", place) : name;
}

std::string name_of_class(const Model& model, std::size_t code) {
  return model.classes.names.empty() ? std::to_string(code)
                                     : as_csv_cell(model.classes.names[code]);
}

void predict(Options options) {
  const Placement placement = place({.device = parameters_of(options).device});
  Model model = load_model(options.model);
  if (options.as_labels &&
      (!model.objective.classifies() || (model.outputs() > 1 && !model.objective.is_multi_class())))
    throw UsageError(
        fmt::format("--labels needs a model of classes, not one for {}", model.objective.name));
  const Predictor predictor(placement.device, model);
  const DataFile data = read_share(options, placement, model);
  std::vector<float> results(data.rows * model.outputs());
  predictor.predict(Queue(placement.device), data.part({}).matrix, data.base_margins,
                    options.as_margins, results);
  const auto print = [&](std::size_t /*row*/, std::span<const float> own) {
    if (options.as_labels)
      fmt::print("{}\n", likeliest_class(model, own));
    else
      fmt::print("{:.9g}\n", fmt::join(own, ","));
  };
  for_all_rows(results, model.outputs(), options.reading.ranks, print);
}

void list_importance(const Options& options) {
  const Model model = load_model(options.model);
  const std::vector<double> scores = model.importance(options.importance);
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) { return scores[at]; });
  for (const std::size_t at : order)
    fmt::print("{},{:.9g}\n", as_csv_cell(name_of_feature(model, at)), scores[at]);
}

}  // namespace stoker::boost
