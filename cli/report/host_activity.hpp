#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "report/trace_file.hpp"

namespace stoker::cli {

/// What the threads that feed a device were doing. Where they did several things at once, the one
/// that comes first in Doing counts.
class HostActivity {
 public:
  enum Doing : std::uint8_t { building, loading, copying, allocating, starting, waiting, own_work };
  using Nanoseconds = std::array<std::int64_t, own_work + 1>;

  /// `spans` are the host's.
  explicit HostActivity(std::span<const Trace::Span* const> spans);

  [[nodiscard]] Nanoseconds between(std::int64_t start, std::int64_t end) const;
  [[nodiscard]] bool ended_a_wait(std::int64_t after, std::int64_t until) const;
  [[nodiscard]] bool allocated(std::int64_t after, std::int64_t until) const;
  [[nodiscard]] bool built(std::int64_t after, std::int64_t until) const;
  /// The share of the allocations that a pool would have served from memory that had been freed.
  [[nodiscard]] double reusable_share() const { return reusable_share_; }

 private:
  struct Change {
    std::int64_t time;
    Doing doing;
  };

  std::vector<Change> changes_;
  std::vector<std::int64_t> wait_ends_;
  std::vector<std::int64_t> allocation_ends_;
  std::vector<std::int64_t> build_ends_;
  double reusable_share_ = 0;
};

/// The time of a smaller copy is all latency.
constexpr std::int64_t kLargeCopyBytes = 64 << 10;

}  // namespace stoker::cli
