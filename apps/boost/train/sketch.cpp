#include "train/sketch.hpp"

#include <algorithm>
#include <utility>

#include "parallel.hpp"
#include "train/host_sampler.hpp"

namespace stoker::boost {
namespace {

/// For each feature, the bound on the rows' draws that gives about `size` of its values, however
/// many are missing.
std::vector<std::uint64_t> draw_bounds(const std::vector<Feature>& features,
                                       const FeatureRanges& ranges, std::size_t size) {
  std::vector<std::uint64_t> drawn_below;
  for (std::size_t column = 0; column < features.size(); ++column) {
    const auto present = static_cast<std::uint64_t>(ranges.present[column]);
    const bool is_wanted = present != 0 && !features[column].is_categorical();
    drawn_below.push_back(is_wanted ? (std::min<std::uint64_t>(size, present) << 32) / present : 0);
  }
  return drawn_below;
}

}  // namespace

std::vector<std::vector<float>> find_quantiles(const Survey& survey,
                                               const std::vector<Feature>& features,
                                               const FeatureRanges& ranges, std::size_t bins) {
  const Span span("find quantiles");
  const Engine& engine = survey.engine;
  const std::size_t size = std::max<std::size_t>(1U << 16, 64 * bins), width = features.size();
  const std::vector<std::uint64_t> drawn_below = draw_bounds(features, ranges, size);
  std::optional<DeviceSampler> on_device;
  std::optional<HostSampler> on_host;
  if (survey.is_on_device) {
    on_device.emplace(survey, drawn_below);
  } else {
    on_host.emplace(survey, drawn_below, size);
  }
  if (on_host && on_host->is_worth_uploading()) {
    on_device.emplace(survey, drawn_below, on_host->upload());
    on_host.reset();
  }
  std::vector<std::vector<float>> bounds(width);
  const auto cut = [&](std::size_t column, Sketch sketch, Sketch& spare) {
    if (drawn_below[column] == 0) return;
    bounds[column] =
        lower_bounds(std::move(sketch), spare, ranges.least[column], ranges.most[column], bins);
  };
  if (engine.ranks.size() == 1) {
    if (on_host) on_host->sketch(0, width, cut);
    if (on_device) bounds = on_device->cut(ranges, bins);
    for (std::size_t column = 0; column < width; ++column) {
      if (drawn_below[column] == 0) bounds[column].clear();
    }
    return bounds;
  }

  constexpr std::size_t kEntriesAtOnce = 1U << 23;
  for (std::size_t first = 0, end = 0; first < width; first = end) {
    for (std::size_t entries = 0; end < width && entries < kEntriesAtOnce; ++end)
      entries += std::min<std::size_t>(size, ranges.present[end]);
    std::vector<Sketch> sketches(end - first);
    if (on_device) sketches = on_device->download(first, end);
    if (on_host)
      on_host->sketch(first, end, [&](std::size_t column, Sketch own, Sketch& /*spare*/) {
        sketches[column - first] = std::move(own);
      });
    Sketch message;
    for (Sketch& sketch : sketches) {
      message.push_back(sketch.size());
      message.insert(message.end(), sketch.begin(), sketch.end());
      sketch.clear();
    }
    const Sketch all = engine.ranks.all_gather(message).values;
    for (std::size_t at = 0, count = 0; at < all.size(); at += all[at] + 1, ++count) {
      Sketch& sketch = sketches[count % sketches.size()];
      sketch.insert(sketch.end(), all.begin() + at + 1, all.begin() + at + 1 + all[at]);
    }
    in_parallel(sketches.size(), engine.threads, [&](std::size_t place) {
      Sketch spare;
      cut(first + place, std::move(sketches[place]), spare);
    });
  }
  return bounds;
}

}  // namespace stoker::boost
