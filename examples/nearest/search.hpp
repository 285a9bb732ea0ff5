#pragma once

#include <cstddef>
#include <cstdint>
#include <stoker/stoker.hpp>
#include <vector>

#include "nearest/idx.hpp"

/// Exact nearest neighbours among rows of bytes, by squared Euclidean distance. Of two equally near
/// rows, the earlier wins.
class NearestSearch {
 public:
  /// Rows on the device, padded with zeros to whole tiles.
  struct Rows {
    stoker::Buffer<std::uint8_t> bytes;
    std::size_t count;
  };

  /// `for_gpu` picks the kernel's shape; either one is right on any device.
  NearestSearch(stoker::Queue queue, const IdxRows& references, bool for_gpu);

  [[nodiscard]] Rows upload(const IdxRows& rows, std::size_t first, std::size_t count) const;
  /// For each query, the index of its nearest reference.
  [[nodiscard]] std::vector<std::uint32_t> find(const Rows& queries) const;

 private:
  stoker::Queue queue_;
  std::size_t width_;
  std::size_t stride_;
  bool for_gpu_;
  stoker::Program program_;
  Rows references_;
};
