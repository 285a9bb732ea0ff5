#pragma once

#include <optional>

#include "algorithm/call.hpp"
#include "stoker/sort.hpp"

namespace stoker::algorithm {

/// Keys are taken a byte at a time.
constexpr std::size_t kDigits = 256;

/// A stable sort of a whole buffer. The caller has checked the buffers.
struct RadixSort {
  Numbers keys;
  std::optional<Numbers> values{};
  Order order = Order::ascending;
  /// Then the keys are only read, and the values only written: each key's position, in sorted
  /// order.
  bool finds_positions = false;
  /// For unsigned keys whose higher bytes are known to be zero.
  std::optional<std::size_t> significant_bytes{};
};

void run(const Call& call, const RadixSort& sort);

/// The smaller of uint32 and uint64 that holds `largest`.
NumberType index_type(std::size_t largest);

}  // namespace stoker::algorithm
