#pragma once

#include "train/device_sampler.hpp"

namespace stoker::boost {

/// Draws the features' samples from rows in the host's memory. A feature's has the rows whose draw
/// is below its entry in `drawn_below`, which are about `size`.
class HostSampler {
 public:
  HostSampler(const Survey& survey, const std::vector<std::uint64_t>& drawn_below,
              std::size_t size);

  /// Calls `use(column, sketch, spare)` from several threads, for the columns in [first, end).
  void sketch(std::size_t first, std::size_t end,
              const std::function<void(std::size_t, Sketch, Sketch&)>& use) const;

  /// Whether the device would cut the samples sooner, in no more memory than the bins will take.
  [[nodiscard]] bool is_worth_uploading() const;
  [[nodiscard]] PickedRows upload() const;

 private:
  struct Row {
    const Part* part;
    std::size_t row;
    std::uint32_t draw, weight;
  };

  static std::uint64_t entry_of(float value, const Row& row);
  /// Each of these fills the sketches of the columns from `first` on.
  void draw_dense(std::size_t first, std::span<Sketch> sketches) const;
  void draw_sparse(std::size_t first, std::span<Sketch> sketches) const;

  const Survey& survey_;
  std::size_t threads_, size_;
  bool is_dense_ = true;
  const std::vector<std::uint64_t>& drawn_below_;
  std::vector<Row> rows_;
};

}  // namespace stoker::boost
