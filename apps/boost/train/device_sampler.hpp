#pragma once

#include "train/feature_ranges.hpp"
#include "train/sample_bounds.hpp"

namespace stoker::boost {

/// Draws the features' samples from rows on the device. A feature's has the rows whose draw is
/// below its entry in `drawn_below`.
class DeviceSampler {
 public:
  DeviceSampler(const Survey& survey, const std::vector<std::uint64_t>& drawn_below);

  /// For a lone rank: the bounds that `lower_bounds` would give. The samples stay on the device.
  [[nodiscard]] std::vector<std::vector<float>> cut(const FeatureRanges& ranges,
                                                    std::size_t bins) const;
  /// For ranks, which exchange their samples: those of the columns in [first, end).
  [[nodiscard]] std::vector<Sketch> download(std::size_t first, std::size_t end) const;

 private:
  /// Some columns' samples, end to end. Each is followed by room for its column's two ends.
  struct Samples {
    std::vector<std::uint32_t> starts;
    Buffer<std::uint32_t> cursors, keys, weights;
  };

  void draw_into(std::size_t first, const Samples& samples) const;
  [[nodiscard]] Samples draw(std::size_t first, std::size_t end) const;
  void cut(std::size_t first, const FeatureRanges& ranges, std::size_t bins,
           std::span<std::vector<float>> bounds) const;

  const Survey& survey_;
  const Queue& queue_;
  Buffer<std::uint64_t> drawn_below_;
  std::vector<std::uint32_t> sizes_;  ///< of each column's sample
};

}  // namespace stoker::boost
