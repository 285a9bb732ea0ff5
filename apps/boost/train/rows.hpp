#pragma once

#include "model/predictor.hpp"
#include "train/labels.hpp"
#include "train/pages.hpp"

namespace stoker::boost {

/// A run of a rank's rows that is short enough for each of its buffers to be one allocation. Many
/// devices allow only 2 or 4 GiB in one, which is a part of their memory.
struct Shard {
  [[nodiscard]] View<float> margins_of(std::size_t output) const {
    return margins.slice(output * count, count);
  }

  std::size_t first;  ///< among the rank's rows
  std::size_t count;
  Buffer<float> labels;   ///< a run of the rows for each column
  Buffer<float> margins;  ///< a run of the rows for each output
};

/// A rank's table on its device, with the margins of `model`. It needs the table no more.
struct Rows {
  /// `promised_bytes` of the device's free memory will be needed for something else.
  Rows(const Engine& engine, const Table& table, const Bins& all_bins, const Model& model,
       std::size_t promised_bytes);

  /// Whether some pages wait in the host's memory.
  [[nodiscard]] bool are_streamed() const { return !visitor_.empty(); }
  /// On the device, where one that was sent stays until the next call.
  [[nodiscard]] View<std::uint8_t> bins_of(const Queue& queue, const Page& page) const;
  [[nodiscard]] View<float> margins_of(const Page& page, std::size_t output) const {
    return shards[page.shard].margins_of(output).slice(page.first, page.count);
  }
  /// A run of all the rows for each output. It waits.
  [[nodiscard]] std::vector<float> download_margins(const Queue& queue) const;

  std::size_t count, outputs;
  std::uint32_t label_step;   ///< 1 if each output has labels of its own, and 0 if they share them
  std::uint32_t stride = 0;   ///< of the pages' rows, or SPARSE
  std::vector<Shard> shards;  ///< at least one, even without rows
  std::vector<Page> pages;    ///< at least one for each shard

 private:
  void allocate_pages(const Queue& queue, const Table& table, const PagePlan& plan);
  void fill(const Queue& queue, const Page& page, const Table& table, const Bins& all_bins,
            const std::optional<Predictor>& predictor) const;

  Buffer<std::uint8_t> visitor_;  ///< for the page that was sent last
};

/// One buffer for each shard. They are empty if all weights are 1.
std::vector<Buffer<float>> upload_weights(const Queue& queue, const Table& table, const Rows& rows,
                                          const Weights& weights);

}  // namespace stoker::boost
