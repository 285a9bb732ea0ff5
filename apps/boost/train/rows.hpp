#pragma once

#include "model/predictor.hpp"
#include "train/bins.hpp"
#include "train/labels.hpp"

namespace stoker::boost {

/// A rank's table on its device, with the margins of `model`. It needs the table no more.
struct Rows {
  Rows(const Engine& engine, const Table& table, const Bins& all_bins, const Model& model);

  [[nodiscard]] View<float> margins_of(std::size_t output) const {
    return margins.slice(output * count, count);
  }

  std::size_t count;
  Buffer<std::uint8_t> bins;
  Buffer<float> labels;
  Buffer<float> margins;  ///< a run of the rows for each output
};

/// Empty if they are all 1.
Buffer<float> upload_weights(const Queue& queue, const Table& table, const Weights& weights);

}  // namespace stoker::boost
