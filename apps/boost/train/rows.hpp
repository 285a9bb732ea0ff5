#pragma once

#include "model/predictor.hpp"
#include "train/bins.hpp"
#include "train/labels.hpp"

namespace stoker::boost {

/// A run of a rank's rows that is short enough for each of its buffers to be one allocation. Many
/// devices allow only 2 or 4 GiB in one, which is a part of their memory.
struct Shard {
  [[nodiscard]] View<float> margins_of(std::size_t output) const {
    return margins.slice(output * count, count);
  }

  std::size_t first;  ///< among the rank's rows
  std::size_t count;
  Buffer<std::uint8_t> bins;
  Buffer<float> labels;   ///< a run of the rows for each column
  Buffer<float> margins;  ///< a run of the rows for each output
};

/// The rows that a part of the table and a shard have in common.
struct Overlap {
  std::size_t in_part, in_shard, count;
};

/// `start` is the place of the part's first row among the rank's.
Overlap overlap(std::size_t start, std::size_t rows, const Shard& shard);

/// A rank's table on its device, with the margins of `model`. It needs the table no more.
struct Rows {
  Rows(const Engine& engine, const Table& table, const Bins& all_bins, const Model& model);

  /// A run of all the rows for each output. It waits.
  [[nodiscard]] std::vector<float> download_margins(const Queue& queue) const;

  std::size_t count, outputs;
  std::uint32_t label_step;   ///< 1 if each output has labels of its own, and 0 if they share them
  std::vector<Shard> shards;  ///< at least one, even without rows
};

/// One buffer for each shard. They are empty if all weights are 1.
std::vector<Buffer<float>> upload_weights(const Queue& queue, const Table& table, const Rows& rows,
                                          const Weights& weights);

}  // namespace stoker::boost
