#pragma once

#include "train/bins.hpp"

namespace stoker::boost {

/// The bins of a run of one shard's rows, which kernels take together. They stay on the device if
/// there is room, and else wait in the host's memory and are sent whenever they are needed.
struct Page {
  std::size_t shard;
  std::size_t first;  ///< in the shard
  std::size_t count;
  std::size_t bytes;
  Buffer<std::uint8_t> on_device{};
  HostBuffer<std::uint8_t> on_host{};
};

/// How a rank's bins are laid out and divided between the device and the host.
struct PagePlan {
  /// `promised_bytes` of the device's free memory will be needed for something else.
  PagePlan(const Queue& queue, const Table& table, const Bins& bins, std::size_t promised_bytes);

  /// The pages of the shard that has `count` of the table's rows from `first` on, without memory.
  [[nodiscard]] std::vector<Page> cut(const Table& table, std::size_t shard, std::size_t first,
                                      std::size_t count) const;

  std::size_t stride;          ///< of a row, or SPARSE
  std::size_t bytes_a_page;    ///< which a page of a single row may exceed
  std::size_t resident_bytes;  ///< of the pages that stay on the device
};

}  // namespace stoker::boost
