#include "train/rows.hpp"

namespace stoker::boost {

Rows::Rows(const Engine& engine, const Table& table, const Bins& all_bins, const Model& model)
    : count(table.rows),
      bins(engine.queue.allocate<std::uint8_t>(count * all_bins.stride, {"binned rows"})),
      labels(engine.queue.allocate<float>(count, {"labels"})),
      margins(engine.queue.allocate<float>(count * model.outputs(), {"margins"})) {
  const Span span("bin rows");
  const Queue& queue = engine.queue;
  std::optional<Predictor> predictor;
  if (model.trees.empty()) {
    const std::vector<float> intercepts = model.intercepts();
    for (std::size_t output = 0; output < model.outputs(); ++output)
      queue.fill(margins_of(output), intercepts[output]);
  } else {
    predictor.emplace(queue.device(), model);
  }
  std::size_t start = 0;
  for (const Part& part : table.parts) {
    queue.upload(part.labels, labels.slice(start, part.labels.size()));
    part.matrix.stream(queue, 0, [&](std::size_t first, std::size_t rows, const View<float>& raw) {
      all_bins.apply(queue, raw,
                     bins.slice((start + first) * all_bins.stride, rows * all_bins.stride));
      if (predictor) predictor->write_margins(queue, raw, margins, start + first, count);
    });
    start += part.matrix.rows;
  }
}

Buffer<float> upload_weights(const Queue& queue, const Table& table, const Weights& weights) {
  if (weights.are_all_one) return {};
  std::vector<float> all;
  all.reserve(table.rows);
  table.for_labels([&](float label, float weight, std::uint64_t /*row*/) {
    all.push_back(weights.of(label, weight));
  });
  return queue.upload(all, {"weights"});
}

}  // namespace stoker::boost
