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
  /// A group compares this many queries with this many references at a time.
  static constexpr std::size_t kBlock = 128;

  /// Rows on the device, padded with zeros to whole tiles.
  struct Rows {
    stoker::Buffer<std::uint8_t> bytes;
    std::size_t count;
  };

  /// `for_gpu` picks the kernel's shape; either one is right on any device.
  NearestSearch(stoker::Queue queue, const IdxRows& references, bool for_gpu);

  [[nodiscard]] Rows upload(const IdxRows& rows, std::size_t first, std::size_t count) const;
  /// For each query, the key of its nearest reference. A key has the index in its low half, and of
  /// two keys for one query the less is the nearer.
  [[nodiscard]] std::vector<std::int64_t> find(const Rows& queries) const;
  static std::uint32_t index_in(std::int64_t key) { return static_cast<std::uint32_t>(key); }
  /// Starts the same on any queue of the device. `queries` has room for whole blocks.
  void submit(const stoker::Queue& queue, stoker::View<std::uint8_t> queries, std::size_t count,
              stoker::View<std::int64_t> keys) const;
  /// The bytes of a row on the device.
  [[nodiscard]] std::size_t stride() const { return stride_; }
  /// The constructor has done this; a benchmark does it again, as its peers must.
  void compute_norms() const;

 private:
  stoker::Queue queue_;
  std::size_t width_;
  std::size_t stride_;
  bool for_gpu_;
  stoker::Program program_;
  Rows references_;
  stoker::Buffer<std::int32_t> norms_;
};
