#include "train/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace stoker::boost {
namespace {

/// A row takes the most room in the gradients of all outputs. Its bounds and its places in the
/// lists are 8 bytes.
std::vector<Shard> allocate_shards(const Queue& queue, std::size_t rows, std::size_t outputs,
                                   std::size_t label_columns) {
  const std::size_t most = std::max<std::size_t>(
      queue.device().info().max_allocation_bytes / (outputs * 2 * sizeof(float)), 1);
  std::vector<Shard> shards;
  for (std::size_t first = 0; first < rows || shards.empty(); first += most) {
    const std::size_t count = std::min(most, rows - first);
    shards.push_back({first, count, queue.allocate<float>(count * label_columns, {"labels"}),
                      queue.allocate<float>(count * outputs, {"margins"})});
  }
  return shards;
}

/// To the shard's rows from `first` on.
void upload_labels(const Queue& queue, const Part& part, const Shard& shard, std::size_t first) {
  const std::size_t count = part.matrix.rows;
  if (part.label_columns == 1) return queue.upload(part.labels, shard.labels.slice(first, count));
  std::vector<float> run(count);
  for (std::size_t column = 0; column < part.label_columns; ++column) {
    for (std::size_t at = 0; at < count; ++at) run[at] = part.label(at, column);
    queue.upload(run, shard.labels.slice(column * shard.count + first, count));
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

Rows::Rows(const Engine& engine, const Table& table, const Bins& all_bins, const Model& model,
           std::size_t promised_bytes)
    : count(table.rows),
      outputs(model.outputs()),
      label_step(outputs > 1 && table.label_columns == outputs ? 1 : 0),
      shards(allocate_shards(engine.queue, count, outputs, table.label_columns)) {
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
  for (const Part& part : table.parts) check_base_margins(part, outputs);
  allocate_pages(queue, table, {queue, table, all_bins, promised_bytes});
  for (const Page& page : pages) fill(queue, page, table, all_bins, predictor);
  // The owner of rows on the device may change or free them next.
  if (table.is_on_device()) queue.finish();
}

void Rows::allocate_pages(const Queue& queue, const Table& table, const PagePlan& plan) {
  stride = narrow(plan.stride);
  std::size_t bytes = 0, largest_sent = 0;
  for (std::size_t at = 0; at < shards.size(); ++at) {
    for (Page& page : plan.cut(table, at, shards[at].first, shards[at].count)) {
      bytes += page.bytes;
      if (bytes <= plan.resident_bytes) {
        page.on_device = queue.allocate<std::uint8_t>(page.bytes, {"binned rows"});
      } else {
        page.on_host = queue.allocate_host<std::uint8_t>(page.bytes, {"binned rows"});
        largest_sent = std::max(largest_sent, page.bytes);
      }
      pages.push_back(std::move(page));
    }
  }
  visitor_ = queue.allocate<std::uint8_t>(largest_sent, {"binned rows"});
}

void Rows::fill(const Queue& queue, const Page& page, const Table& table, const Bins& all_bins,
                const std::optional<Predictor>& predictor) const {
  const Shard& shard = shards[page.shard];
  const View<std::uint8_t> bins =
      page.on_host.empty() ? page.on_device.view() : visitor_.slice(0, page.bytes);
  std::size_t start = 0, word = page.count + 1;
  for (const Part& part : table.slice(shard.first + page.first, page.count)) {
    upload_labels(queue, part, shard, page.first + start);
    part.matrix.stream(queue, 0, [&](std::size_t first, const Cells& cells) {
      all_bins.apply(queue, cells, stride, start + first, word, bins);
      word += part.matrix.slice(first, cells.rows).entries();
      if (!predictor) return;
      predictor->write_margins(queue, cells,
                               upload_rows(queue, part.base_margins, first, cells.rows, outputs),
                               shard.margins, page.first + start + first, shard.count);
    });
    start += part.matrix.rows;
  }
  if (!page.on_host.empty()) queue.copy(bins, page.on_host);
}

View<std::uint8_t> Rows::bins_of(const Queue& queue, const Page& page) const {
  if (page.on_host.empty()) return page.on_device;
  const View<std::uint8_t> bins = visitor_.slice(0, page.bytes);
  queue.copy(page.on_host, bins);
  return bins;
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
