#include "model/predictor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/flat_trees.hpp"

namespace stoker::boost {

Predictor::Predictor(const Device& device, const Model& model)
    : shape_(device.info()),
      program_(program_of(device, Unit::predict)),
      width_(model.features.size()),
      link_(model.objective.link) {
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
  keep_used_features(queue, std::move(flat.tests));
  queue.finish();
}

void Predictor::keep_used_features(const Queue& queue, std::vector<layout::Test> tests) {
  std::vector<std::int32_t> places(width_, -1);
  used_ = renumber_features(tests, places);
  if (used_ > width_ / 2) return;
  used_places_ = queue.upload(places, {"model"});
  tests_of_used_ = queue.upload(tests, {"model"});
}

void Predictor::sum_trees(const Queue& queue, const Cells& raw, const View<float>& base_margins,
                          std::size_t row_step, std::size_t output_step,
                          const View<float>& margins) const {
  const bool is_narrowed = !raw.is_dense() && !used_places_.empty();
  const std::size_t width = is_narrowed ? used_ : width_;
  raw.spread(queue, used_places_, width, [&](std::size_t first, const View<float>& dense) {
    const auto rest = [&](const View<float>& all, std::size_t step) {
      return all.empty() ? all : all.slice(first * step, all.size() - first * step);
    };
    sum_dense(queue, dense, width, is_narrowed ? tests_of_used_.view() : tests_.view(),
              rest(base_margins, outputs()), row_step, output_step, rest(margins, row_step));
  });
}

void Predictor::sum_dense(const Queue& queue, const View<float>& raw, std::size_t width,
                          const View<layout::Test>& tests, const View<float>& base_margins,
                          std::size_t row_step, std::size_t output_step,
                          const View<float>& margins) const {
  const std::size_t rows = raw.size() / width;
  const auto launch = [&](const char* kernel, const Range& range, const auto& group,
                          const auto&... local) {
    std::apply(
        [&](const auto&... shape) {
          queue.launch(program_.kernel(kernel), range, shape..., raw, narrow(width), narrow(rows),
                       tests, sets_, trees_, first_trees_,
                       base_margins.empty() ? intercepts_.view() : base_margins,
                       narrow(base_margins.empty() ? 0 : outputs()), narrow(row_step),
                       narrow(output_step), margins, local...);
        },
        group);
  };
  if (shape_.is_cpu)
    return launch("sum_trees", {divide_up(rows, shape_.walked_together), outputs()}, std::tuple());
  constexpr std::size_t kStagedRows = 128, kSharedRows = 16, kSharers = 8;
  const Local staged{kStagedRows * width * sizeof(float)};
  if (staged.bytes <= queue.device().info().local_memory_bytes * 3 / 4)
    return launch("sum_trees_staged", {round_up(rows, kStagedRows), outputs()},
                  std::tuple(Group{kStagedRows, 1}), staged);
  launch("sum_trees_shared", {round_up(rows, kSharedRows), outputs() * kSharers},
         std::tuple(Group{kSharedRows, kSharers}),
         Local{4 * kSharedRows * kSharers * sizeof(float)});
}

void Predictor::predict(const Queue& queue, const Cells& raw, const View<float>& base_margins,
                        bool as_margins, const View<float>& results) const {
  const std::size_t rows = results.size() / outputs();
  if (raw.rows != rows || raw.width != width_ || rows >= 1U << 31)
    throw InvalidArgument(
        fmt::format("the model takes fewer than 2^31 rows of {} features", width_));
  sum_trees(queue, raw, base_margins, outputs(), 1, results);
  if (!as_margins && link_ != layout::IDENTITY)
    queue.launch(program_.kernel("transform"), {rows}, results, narrow(outputs()), link_);
}

void Predictor::predict(const Queue& queue, const Matrix& matrix,
                        std::span<const float> base_margins, bool as_margins,
                        std::span<float> results) const {
  matrix.check();
  if (matrix.width != width_)
    throw InvalidArgument(
        fmt::format("the data has {} features, and the model {}", matrix.width, width_));
  require_base_margins(base_margins.size(), matrix.rows, outputs());
  // Results gather on the device, so that the next upload need not wait for a download.
  Buffer<float> gathered;
  std::size_t used = 0;
  const auto hand_over = [&] {
    queue.download(gathered.slice(0, used), results.first(used));
    results = results.subspan(std::exchange(used, 0));
  };
  matrix.stream(queue, outputs(), [&](std::size_t first, const Cells& raw) {
    const std::size_t rows = raw.rows, count = rows * outputs();
    if (used != 0 && used + count > gathered.size()) hand_over();
    if (count > gathered.size())
      gathered = queue.allocate<float>(std::max(count, floats_to_stage(queue, results.size())));
    predict(queue, raw, upload_rows(queue, base_margins, first, rows, outputs()), as_margins,
            gathered.slice(used, count));
    used += count;
  });
  if (used != 0) hand_over();
}

void Predictor::write_margins(const Queue& queue, const Cells& raw, const View<float>& base_margins,
                              const View<float>& margins, std::size_t first_row,
                              std::size_t all_rows) const {
  sum_trees(queue, raw, base_margins, 1, all_rows,
            margins.slice(first_row, margins.size() - first_row));
}

}  // namespace stoker::boost
