#include "train/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace stoker::boost {
namespace {

/// A row takes the most room in the bins or in the gradients of all outputs: its bins are 16 bytes
/// or more, and its bounds and its places in the lists are 8.
std::vector<Shard> allocate_shards(const Queue& queue, std::size_t rows, std::size_t stride,
                                   std::size_t outputs, std::size_t label_columns) {
  const std::size_t row_bytes = std::max(stride, outputs * 2 * sizeof(float));
  const std::size_t most =
      std::max<std::size_t>(queue.device().info().max_allocation_bytes / row_bytes, 1);
  std::vector<Shard> shards;
  for (std::size_t first = 0; first < rows || shards.empty(); first += most) {
    const std::size_t count = std::min(most, rows - first);
    shards.push_back({first, count, queue.allocate<std::uint8_t>(count * stride, {"binned rows"}),
                      queue.allocate<float>(count * label_columns, {"labels"}),
                      queue.allocate<float>(count * outputs, {"margins"})});
  }
  return shards;
}

void upload_labels(const Queue& queue, const Part& part, const Overlap& own, const Shard& shard) {
  if (part.label_columns == 1)
    return queue.upload(part.labels.subspan(own.in_part, own.count),
                        shard.labels.slice(own.in_shard, own.count));
  std::vector<float> run(own.count);
  for (std::size_t column = 0; column < part.label_columns; ++column) {
    for (std::size_t at = 0; at < own.count; ++at) run[at] = part.label(own.in_part + at, column);
    queue.upload(run, shard.labels.slice(column * shard.count + own.in_shard, own.count));
  }
}

void check_base_margins(const Part& part, std::size_t outputs) {
  const std::span<const float> margins = part.base_margins;
  require_base_margins(margins.size(), part.matrix.rows, outputs);
  const auto bad = std::ranges::find_if(margins, [](float it) { return !(std::abs(it) <= 1e15F); });
  if (bad != margins.end())
    throw InvalidArgument(
        fmt::format("the base margin of row {} is {}; it must be at most 1e15 in size",
                    part.first_row + (bad - margins.begin()) / outputs, *bad));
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
      outputs(model.outputs()),
      label_step(outputs > 1 && table.label_columns == outputs ? 1 : 0),
      shards(allocate_shards(engine.queue, count, all_bins.stride, outputs, table.label_columns)) {
  const Span span("bin rows");
  const Queue& queue = engine.queue;
  std::optional<Predictor> predictor;
  if (model.trees.empty() && !table.has_base_margins) {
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
      upload_labels(queue, part, own, shard);
    }
    check_base_margins(part, outputs);
    part.matrix.stream(queue, 0, [&](std::size_t first, std::size_t rows, const View<float>& raw) {
      for (const Shard& shard : shards) {
        const Overlap own = overlap(start + first, rows, shard);
        if (own.count == 0) continue;
        const View<float> values = raw.slice(own.in_part * width, own.count * width);
        all_bins.apply(queue, values, shard.bins.slice(own.in_shard * stride, own.count * stride));
        if (!predictor) continue;
        const Buffer<float> base_margins =
            upload_rows(queue, part.base_margins, first + own.in_part, own.count, outputs);
        predictor->write_margins(queue, values, base_margins, shard.margins, own.in_shard,
                                 shard.count);
      }
    });
    start += part.matrix.rows;
  }
}

std::vector<float> Rows::download_margins(const Queue& queue) const {
  std::vector<float> margins(outputs * count);
  for (const Shard& shard : shards) {
    for (std::size_t output = 0; output < outputs; ++output)
      queue.download(shard.margins_of(output),
                     std::span(margins).subspan(output * count + shard.first, shard.count));
  }
  return margins;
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
