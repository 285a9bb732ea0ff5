#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "backend/backend.hpp"
#include "stoker/device_info.hpp"

namespace stoker::tune {

using Shape = std::array<std::size_t, 3>;

/// A good group for `items`, of at most `max_size` items, without measuring.
Shape guess_group(const Shape& items, std::size_t max_size, const DeviceInfo& device);

/// A group that divides `items`, as near to the guess as may be.
Shape dividing_group(const Shape& items, std::size_t max_size, const DeviceInfo& device);

/// Finds one kernel's best group size by timing launches that the program makes anyway. It never
/// adds a launch and never waits. Thread-safe.
class GroupTuner {
 public:
  struct Choice {
    Shape group;
    bool wants_timing = false;
    std::size_t size_class = 0;
    std::size_t candidate = 0;
  };

  /// `device` must outlive it.
  GroupTuner(const DeviceInfo& device, std::size_t max_size)
      : device_(device), max_size_(max_size) {}

  Choice choose(const Shape& items, bool can_time);
  /// Hands over the launch's own event, for a choice that wanted timing.
  void observe(const Choice& choice, const Shape& items, backend::EventPointer event);

 private:
  struct Candidate {
    Shape group;
    int launches = 0;
    double best_per_item = 0;  ///< nanoseconds; 0 until it is measured
  };
  struct Sample {
    std::size_t candidate;
    double items;
    backend::EventPointer event;
  };
  /// Ranges within a factor of two in every dimension share their results.
  struct SizeClass {
    std::vector<Candidate> candidates;  ///< the guess comes first
    std::deque<Sample> samples{};
    std::size_t launches = 0;
    std::size_t best = 0;
    bool settled = false;
  };

  static void collect(SizeClass& size_class);

  const DeviceInfo& device_;
  const std::size_t max_size_;
  std::mutex mutex_;
  std::map<std::size_t, SizeClass> classes_;
};

}  // namespace stoker::tune
