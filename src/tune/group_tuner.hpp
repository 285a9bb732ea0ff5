#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "backend/backend.hpp"
#include "tune/group_search.hpp"

namespace stoker::tune {

/// Finds one kernel's best group by timing launches that the program makes anyway, and keeps it in
/// the store. It never adds a launch and never waits for the device. Thread-safe.
class GroupTuner {
 public:
  struct Choice {
    Shape group;
    bool wants_timing = false;
  };
  /// A launch's own event, or those on either side of it.
  struct Timing {
    backend::EventPointer end;
    backend::EventPointer start{};
  };

  /// `device` must outlive it. `key` has no size yet.
  GroupTuner(const DeviceInfo& device, std::size_t max_size, Key key);
  GroupTuner(const GroupTuner&) = delete;
  GroupTuner& operator=(const GroupTuner&) = delete;
  ~GroupTuner();

  Choice choose(const Shape& items, bool can_time);
  /// Whether more launches of this size could change the choice.
  bool is_exploring(const Shape& items);
  /// Call once for each choice that wanted timing. Without an event, the launch failed.
  void observe(const Shape& items, const Shape& group, Timing timing);
  /// Stores how far it has got, so that a later process can go on.
  void save_progress();

 private:
  struct Sample {
    Shape group;
    double items;
    Timing timing;
  };
  /// Ranges within a factor of two in every dimension share their results.
  struct SizeClass {
    Record record;
    std::optional<GroupSearch> search{};  ///< empty once the group is settled
    Shape settled{};
    std::deque<Sample> samples{};
    bool has_news = false;
  };

  SizeClass& class_of(const Shape& items);
  void resume(SizeClass& size_class, const Groups& groups) const;
  static void collect(SizeClass& size_class);
  static void save(SizeClass& size_class);

  const DeviceInfo& device_;
  const std::size_t max_size_;
  const Key key_;
  std::mutex mutex_;
  std::map<std::size_t, SizeClass> classes_;
};

}  // namespace stoker::tune
