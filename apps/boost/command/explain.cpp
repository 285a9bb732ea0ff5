#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "command/shared_rows.hpp"
#include "data/exact_sum.hpp"
#include "model/explainer.hpp"
#include "model/format.hpp"
#include "xml_text.hpp"

namespace stoker::boost {
namespace {

/// A bar for each of the features that matter most: the mean size of its contribution, summed over
/// the outputs.
std::string picture_of(const Model& model, std::span<const double> sizes, std::size_t rows) {
  constexpr std::size_t kMostBars = 30, kBarHeight = 22, kTop = 40, kNames = 260, kLongestBar = 420;
  const std::size_t width = model.features.size();
  std::vector<std::size_t> order(width);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) { return sizes[at]; });
  order.resize(std::min(width, kMostBars));
  const double scale = kLongestBar / std::max(sizes[order[0]], 1e-30);

  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"780\" height=\"{}\" "
      "font-family=\"sans-serif\" "
      "font-size=\"13\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
      "<text x=\"{}\" y=\"24\">Mean size of a feature's contribution, over {} rows</text>\n",
      kTop + (order.size() + 1) * kBarHeight, kNames, rows);
  for (std::size_t bar = 0; bar < order.size(); ++bar) {
    const std::size_t y = kTop + bar * kBarHeight;
    const double length = sizes[order[bar]] * scale;
    svg += fmt::format(
        "<text x=\"{}\" y=\"{}\" text-anchor=\"end\">{}</text>"
        "<rect x=\"{}\" y=\"{}\" width=\"{:.1f}\" height=\"16\" fill=\"#4878a8\"/>"
        "<text x=\"{:.1f}\" y=\"{}\">{:.3g}</text>\n",
        kNames - 8, y + 13, as_xml_text(name_of_feature(model, order[bar])), kNames, y, length,
        kNames + length + 6, y + 13, sizes[order[bar]]);
  }
  return svg + "</svg>\n";
}

/// Every rank must call it, and the first writes the file.
void draw(const Options& options, const Model& model, std::span<float> contributions,
          std::size_t own_rows) {
  const Communicator& ranks = options.reading.ranks;
  const std::size_t side = model.features.size() + 1, rows = reduced(ranks, own_rows);
  std::vector<double> sizes(side);
  const auto add = [&](std::size_t /*row*/, std::span<const float> cells) {
    for (std::size_t at = 0; at < side; ++at)
      sizes[at] += std::abs(cells[at]) / static_cast<double>(rows);
  };
  for_all_rows(contributions, side, ranks, add);
  if (ranks.rank() == 0) write_atomically(options.picture, picture_of(model, sizes, rows));
}

}  // namespace

void explain(Options options) {
  const Placement placement = place({.device = parameters_of(options).device});
  for (const auto& input : {options.data, options.model}) {
    std::error_code absent;
    if (std::filesystem::equivalent(input, options.picture, absent))
      throw UsageError(fmt::format("the picture would replace {}", input.string()));
  }
  Model model = load_model(options.model);
  const Explainer explainer(
      placement.device, model,
      options.is_approximate ? Explanation::approximate_contributions : Explanation::contributions);
  const DataFile data = read_share(options, placement, model);
  std::vector<float> results(data.rows * explainer.cells());
  explainer.explain(Queue(placement.device), data.part({}).matrix, data.base_margins, results);
  if (!options.picture.empty()) draw(options, model, results, data.rows);

  const std::size_t outputs = model.outputs(), side = model.features.size() + 1;
  if (options.reading.ranks.rank() == 0) {
    if (outputs > 1) fmt::print("row,output,");
    for (std::size_t at = 0; at + 1 < side; ++at)
      fmt::print("{},", as_csv_cell(name_of_feature(model, at)));
    fmt::print("bias\n");
  }
  const auto print = [&](std::size_t line, std::span<const float> cells) {
    if (outputs > 1) fmt::print("{},{},", line / outputs, name_of_class(model, line % outputs));
    fmt::print("{:.9g}\n", fmt::join(cells, ","));
  };
  for_all_rows(results, side, options.reading.ranks, print);
}

}  // namespace stoker::boost
