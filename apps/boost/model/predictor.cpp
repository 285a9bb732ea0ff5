#include "model/predictor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace stoker::boost {
namespace {

struct FlatTrees {
  void add(const Tree& tree) {
    const std::uint32_t root = narrow(tests.size());
    std::vector<std::uint32_t> depths(tree.nodes.size());
    for (std::size_t at = 0; at < tree.nodes.size(); ++at) {
      const TreeNode& node = tree.nodes[at];
      if (node.left != 0) depths[node.left] = depths[node.left + 1] = depths[at] + 1;
      tests.push_back({node.left == 0 ? 0 : root + node.left, node.feature,
                       node.is_categorical ? add_set(node.categories)
                                           : std::bit_cast<std::uint32_t>(node.value),
                       narrow((node.missing_left ? layout::TEST_MISSING_LEFT : 0) |
                              (node.is_categorical ? layout::TEST_IS_SET : 0))});
    }
    trees.push_back({root, std::ranges::max(depths)});
  }

  std::uint32_t add_set(const std::vector<std::uint32_t>& categories) {
    constexpr std::size_t kMostWords = 1U << 28;
    const std::size_t start = sets.size();
    sets.push_back(categories.empty() ? 0 : categories.back() / 32 + 1);
    if (start + sets.back() > kMostWords)
      throw InvalidArgument(
          "the model's sets of categories take over 1 GiB; number the categories from 0");
    sets.resize(sets.size() + sets.back());
    for (const std::uint32_t code : categories) sets[start + 1 + code / 32] |= 1U << code % 32;
    return narrow(start);
  }

  std::vector<layout::Test> tests;
  std::vector<std::uint32_t> sets;
  std::vector<std::array<std::uint32_t, 2>> trees;
};

}  // namespace

Predictor::Predictor(const Device& device, const Model& model)
    : shape_(device.info()),
      program_(program_of(device, Unit::predict)),
      width_(model.features.size()),
      loss_(model.objective.loss) {
  std::vector<std::vector<const Tree*>> by_output(model.outputs());
  for (const Tree& tree : model.trees) by_output[tree.output].push_back(&tree);
  FlatTrees flat;
  std::vector<std::uint32_t> first_trees{0};
  for (const auto& trees : by_output) {
    for (const Tree* tree : trees) flat.add(*tree);
    first_trees.push_back(narrow(flat.trees.size()));
  }
  const Queue queue(device);
  tests_ = queue.upload(flat.tests, {"model"});
  sets_ = queue.upload(flat.sets, {"model"});
  trees_ = queue.upload(flat.trees, {"model"});
  first_trees_ = queue.upload(first_trees, {"model"});
  intercepts_ = queue.upload(model.intercepts(), {"model"});
  queue.finish();
}

void Predictor::sum_trees(const Queue& queue, const View<float>& raw, std::size_t row_step,
                          std::size_t output_step, const View<float>& margins) const {
  const std::size_t rows = raw.size() / width_;
  const auto launch = [&](const char* kernel, const Range& range, const auto& group,
                          const auto&... local) {
    std::apply(
        [&](const auto&... shape) {
          queue.launch(program_.kernel(kernel), range, shape..., raw, narrow(width_), narrow(rows),
                       tests_, sets_, trees_, first_trees_, intercepts_, narrow(row_step),
                       narrow(output_step), margins, local...);
        },
        group);
  };
  if (shape_.is_cpu)
    return launch("sum_trees", {divide_up(rows, shape_.walked_together), outputs()}, std::tuple());
  constexpr std::size_t kStagedRows = 128, kSharedRows = 16, kSharers = 8;
  const Local staged{kStagedRows * width_ * sizeof(float)};
  if (staged.bytes <= queue.device().info().local_memory_bytes * 3 / 4)
    return launch("sum_trees_staged", {round_up(rows, kStagedRows), outputs()},
                  std::tuple(Group{kStagedRows, 1}), staged);
  launch("sum_trees_shared", {round_up(rows, kSharedRows), outputs() * kSharers},
         std::tuple(Group{kSharedRows, kSharers}),
         Local{4 * kSharedRows * kSharers * sizeof(float)});
}

void Predictor::predict(const Queue& queue, const View<float>& raw, bool as_margins,
                        const View<float>& results) const {
  const std::size_t rows = results.size() / outputs();
  if (raw.size() != rows * width_ || rows >= 1U << 31)
    throw InvalidArgument(
        fmt::format("the model takes fewer than 2^31 rows of {} features", width_));
  sum_trees(queue, raw, outputs(), 1, results);
  if (!as_margins && loss_ >= layout::LOGISTIC)
    queue.launch(program_.kernel("transform"), {rows}, results, narrow(outputs()), loss_);
}

void Predictor::predict(const Queue& queue, const Matrix& matrix, bool as_margins,
                        std::span<float> results) const {
  matrix.check();
  if (matrix.width != width_)
    throw InvalidArgument(
        fmt::format("the data has {} features, and the model {}", matrix.width, width_));
  // Results gather on the device, so that the next upload need not wait for a download.
  Buffer<float> gathered;
  std::size_t used = 0;
  const auto hand_over = [&] {
    queue.download(gathered.slice(0, used), results.first(used));
    results = results.subspan(std::exchange(used, 0));
  };
  matrix.stream(
      queue, outputs(), [&](std::size_t /*first*/, std::size_t rows, const View<float>& raw) {
        const std::size_t count = rows * outputs();
        if (gathered.empty())
          gathered = queue.allocate<float>(std::max(count, floats_to_stage(queue, results.size())));
        if (used + count > gathered.size()) hand_over();
        predict(queue, raw, as_margins, gathered.slice(used, count));
        used += count;
      });
  if (used != 0) hand_over();
}

void Predictor::write_margins(const Queue& queue, const View<float>& raw,
                              const View<float>& margins, std::size_t first_row,
                              std::size_t all_rows) const {
  sum_trees(queue, raw, 1, all_rows, margins.slice(first_row, margins.size() - first_row));
}

}  // namespace stoker::boost
