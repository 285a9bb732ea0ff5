#pragma once

#include "train/labels.hpp"

namespace stoker::boost {

/// A table whose features are looked over before they are binned. That happens where its rows are:
/// on the device if any are there, and else on the host. The findings are the same.
struct Survey {
  /// Every rank must call it.
  Survey(const Engine& its_engine, const Table& its_table);

  /// Calls `use(cells, weights, first_row)` for runs of the rows, with their whole weights, if they
  /// have any, and the run's place in the whole data.
  void on_device(const std::function<void(const Cells&, const View<std::uint32_t>&, std::uint64_t)>&
                     use) const;

  const Engine& engine;
  const Table& table;
  WholeWeight whole;
  bool is_on_device;

 private:
  std::vector<Buffer<std::uint32_t>> weights_;  ///< by part
};

}  // namespace stoker::boost
