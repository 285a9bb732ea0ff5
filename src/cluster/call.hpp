#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "stoker/detail/collectives.hpp"

namespace stoker::cluster {

enum class Operation : std::uint32_t {
  all_reduce,
  reduce_scatter,
  broadcast,
  all_gather,
  all_gather_into,
  device_transport,
  barrier,
  exit,
};

/// All that the ranks of one collective must agree on. It has no padding, so its bytes compare.
struct Call {
  Operation operation;
  std::int32_t kind = 'V';
  std::uint64_t element_bytes = 0;
  std::uint64_t count = 0;
  std::uint64_t root = 0;
  Reduction reduction{};
  /// Whether this rank would have NCCL carry it. Ranks that differ in this alone all stage it.
  std::uint32_t is_on_stream = 0;

  bool operator==(const Call&) const = default;
};

static_assert(std::has_unique_object_representations_v<Call>);

/// What rank 0 called, and what the first rank to differ from it did.
std::string describe_disagreement(std::span<const Call> calls);

}  // namespace stoker::cluster
