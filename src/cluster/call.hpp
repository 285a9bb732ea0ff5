#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace stoker::cluster {

enum class Operation : std::uint32_t { sum, min, max, broadcast, all_gather, barrier, exit };

/// All that the ranks of one collective must agree on. It has no padding, so its bytes compare.
struct Call {
  Operation operation;
  std::int32_t kind = 'V';
  std::uint64_t element_bytes = 0;
  std::uint64_t count = 0;
  std::uint64_t root = 0;

  bool operator==(const Call&) const = default;
};

/// What rank 0 called, and what the first rank to differ from it did.
std::string describe_disagreement(std::span<const Call> calls);

}  // namespace stoker::cluster
