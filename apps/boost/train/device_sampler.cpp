#include "train/device_sampler.hpp"

#include <algorithm>

#include "parallel.hpp"

namespace stoker::boost {
namespace {

constexpr std::uint32_t kEnds = 2;

}  // namespace

DeviceSampler::DeviceSampler(const Survey& survey, const std::vector<std::uint64_t>& drawn_below)
    : survey_(survey), queue_(survey.engine.queue), drawn_below_(queue_.upload(drawn_below)) {
  const Samples counted{{}, queue_.allocate<std::uint32_t>(drawn_below.size()), {}, {}};
  queue_.fill(counted.cursors, 0);
  draw_into(0, counted);
  sizes_ = queue_.download(counted.cursors);
}

void DeviceSampler::draw_into(std::size_t first, const Samples& samples) const {
  survey_.on_device([&](const Cells& cells, const auto& weights, std::uint64_t first_row) {
    cells.visit(queue_, "draw_cells", weights, first_row, drawn_below_, narrow(first),
                narrow(first + samples.cursors.size()), samples.cursors, samples.keys,
                samples.weights);
  });
}

DeviceSampler::Samples DeviceSampler::draw(std::size_t first, std::size_t end) const {
  std::vector<std::uint32_t> starts{0};
  for (std::size_t column = first; column < end; ++column)
    starts.push_back(starts.back() + sizes_[column] + kEnds);
  Samples samples{starts, queue_.upload(std::span(starts).first(end - first)),
                  queue_.allocate<std::uint32_t>(starts.back(), {"samples"}),
                  queue_.allocate<std::uint32_t>(starts.back(), {"samples"})};
  draw_into(first, samples);
  return samples;
}

std::vector<Sketch> DeviceSampler::download(std::size_t first, std::size_t end) const {
  const Samples samples = draw(first, end);
  const std::vector keys = queue_.download(samples.keys),
                    weights = queue_.download(samples.weights);
  std::vector<Sketch> sketches(end - first);
  for (std::size_t place = 0; place < sketches.size(); ++place) {
    for (std::size_t at = samples.starts[place]; at + kEnds < samples.starts[place + 1]; ++at)
      sketches[place].push_back(std::uint64_t{keys[at]} << 32 | weights[at]);
  }
  return sketches;
}

std::vector<std::vector<float>> DeviceSampler::cut(const FeatureRanges& ranges,
                                                   std::size_t bins) const {
  // An entry takes about 32 bytes while it is sorted, so this is half of the free memory at most.
  const std::size_t most_entries = floats_to_stage(queue_, SIZE_MAX) / 2;
  std::vector<std::vector<float>> bounds(sizes_.size());
  for (std::size_t first = 0, end = 0; first < bounds.size(); first = end) {
    for (std::size_t entries = 0; end < bounds.size() && entries < most_entries; ++end)
      entries += sizes_[end] + kEnds;
    cut(first, ranges, bins, std::span(bounds).subspan(first, end - first));
  }
  return bounds;
}

void DeviceSampler::cut(std::size_t first, const FeatureRanges& ranges, std::size_t bins,
                        std::span<std::vector<float>> bounds) const {
  const std::size_t columns = bounds.size();
  const Samples samples = draw(first, first + columns);
  std::vector<std::array<float, 2>> ends;
  std::vector<std::uint32_t> bound_starts{0};
  for (std::size_t column = first; column < first + columns; ++column) {
    ends.push_back({ranges.least[column], ranges.most[column]});
    bound_starts.push_back(bound_starts.back() + std::min(narrow(bins), sizes_[column] + kEnds));
  }
  const Engine& engine = survey_.engine;
  queue_.launch(engine.kernel(Unit::cells, "add_ends"), {columns}, samples.cursors,
                queue_.upload(ends), samples.keys, samples.weights);
  const Buffer<std::uint32_t> starts = queue_.upload(samples.starts);
  sort_pairs(queue_, samples.keys, samples.weights, {.segments = Segments::at(starts)});

  const auto found = queue_.allocate<float>(bound_starts.back(), {"samples"});
  const auto found_counts = queue_.allocate<std::uint32_t>(columns);
  const auto distinct = queue_.allocate<std::uint32_t>(samples.keys.size(), {"samples"});
  const auto before = queue_.allocate<std::uint64_t>(samples.keys.size() + columns, {"samples"});
  const std::size_t lanes = engine.shape.lanes;
  queue_.launch(engine.kernel(Unit::cells, "merge_equals"), {columns * lanes}, Group{lanes}, starts,
                samples.keys, samples.weights, distinct, before, found_counts);
  // Each item has a long walk of its own. Small groups spread few of them over the whole device.
  const std::size_t group = std::min(columns / engine.shape.units / 8 + 1, lanes);
  queue_.launch(engine.kernel(Unit::cells, "cut_samples"), {columns}, Group{group}, starts,
                distinct, before, found_counts, narrow(bins), queue_.upload(bound_starts), found);
  const HostBuffer<float> all = queue_.allocate_host<float>(found.size(), {"samples"});
  queue_.copy(found, all);
  const std::vector<std::uint32_t> counts = queue_.download(found_counts);
  const std::size_t runs = std::min(engine.threads, all.size() / (1U << 18) + 1);
  in_parallel(runs, runs, [&](std::size_t run) {
    for (std::size_t at = columns * run / runs; at < columns * (run + 1) / runs; ++at)
      bounds[at].assign(&all[bound_starts[at]], &all[bound_starts[at]] + counts[at]);
  });
}

}  // namespace stoker::boost
