#include "train/rows.hpp"

#include <algorithm>

namespace stoker::boost {
namespace {

/// A row takes the most room in the bins or in the margins: its bins are 16 bytes or more, and its
/// gradients and its places in the lists are 8.
std::vector<Shard> allocate_shards(const Queue& queue, std::size_t rows, std::size_t stride,
                                   std::size_t outputs) {
  const std::size_t row_bytes = std::max(stride, outputs * sizeof(float));
  const std::size_t most =
      std::max<std::size_t>(queue.device().info().max_allocation_bytes / row_bytes, 1);
  std::vector<Shard> shards;
  for (std::size_t first = 0; first < rows || shards.empty(); first += most) {
    const std::size_t count = std::min(most, rows - first);
    shards.push_back({first, count, queue.allocate<std::uint8_t>(count * stride, {"binned rows"}),
                      queue.allocate<float>(count, {"labels"}),
                      queue.allocate<float>(count * outputs, {"margins"})});
  }
  return shards;
}

}  // namespace

Overlap overlap(std::size_t start, std::size_t rows, const Shard& shard) {
  const std::size_t first = std::max(start, shard.first);
  const std::size_t end = std::min(start + rows, shard.first + shard.count);
  if (first >= end) return {0, 0, 0};
  return {first - start, first - shard.first, end - first};
}

Rows::Rows(const Engine& engine, const Table& table, const Bins& all_bins, const Model& model)
    : count(table.rows),
      shards(allocate_shards(engine.queue, count, all_bins.stride, model.outputs())) {
  const Span span("bin rows");
  const Queue& queue = engine.queue;
  std::optional<Predictor> predictor;
  if (model.trees.empty()) {
    const std::vector<float> intercepts = model.intercepts();
    for (const Shard& shard : shards) {
      for (std::size_t output = 0; output < model.outputs(); ++output)
        queue.fill(shard.margins_of(output), intercepts[output]);
    }
  } else {
    predictor.emplace(queue.device(), model);
  }
  const std::size_t stride = all_bins.stride, width = table.width;
  std::size_t start = 0;
  for (const Part& part : table.parts) {
    for (const Shard& shard : shards) {
      const Overlap own = overlap(start, part.matrix.rows, shard);
      if (own.count == 0) continue;
      queue.upload(part.labels.subspan(own.in_part, own.count),
                   shard.labels.slice(own.in_shard, own.count));
    }
    part.matrix.stream(queue, 0, [&](std::size_t first, std::size_t rows, const View<float>& raw) {
      for (const Shard& shard : shards) {
        const Overlap own = overlap(start + first, rows, shard);
        if (own.count == 0) continue;
        const View<float> values = raw.slice(own.in_part * width, own.count * width);
        all_bins.apply(queue, values, shard.bins.slice(own.in_shard * stride, own.count * stride));
        if (predictor)
          predictor->write_margins(queue, values, shard.margins, own.in_shard, shard.count);
      }
    });
    start += part.matrix.rows;
  }
}

std::vector<Buffer<float>> upload_weights(const Queue& queue, const Table& table, const Rows& rows,
                                          const Weights& weights) {
  if (weights.are_all_one) return std::vector<Buffer<float>>(rows.shards.size());
  std::vector<float> all;
  all.reserve(table.rows);
  table.for_labels([&](float label, float weight, std::uint64_t /*row*/) {
    all.push_back(weights.of(label, weight));
  });
  std::vector<Buffer<float>> by_shard;
  for (const Shard& shard : rows.shards)
    by_shard.push_back(queue.upload(std::span(all).subspan(shard.first, shard.count), {"weights"}));
  return by_shard;
}

}  // namespace stoker::boost
