#include "tune/group_search.hpp"

#include <algorithm>
#include <numeric>

namespace stoker::tune {
namespace {

constexpr std::size_t kMostLaunches = 38;
constexpr std::size_t kLaunchesToConfirm = 8;
/// A candidate must beat the guess by more than noise.
constexpr double kLeastGain = 1.01;
/// One that is this much slower than the leader may only have been unlucky.
constexpr double kContention = 1.15;

}  // namespace

GroupSearch::GroupSearch(const Groups& groups, bool warms_up)
    : groups_(groups), launches_to_judge_(warms_up ? 2 : 1) {
  for (const Shape& group : groups.starts()) candidates_.push_back({group});
}

GroupSearch::Tried* GroupSearch::find(const Shape& group) {
  const auto found = std::ranges::find(candidates_, group, &Tried::group);
  return found == candidates_.end() ? nullptr : &*found;
}

std::size_t GroupSearch::launches() const {
  return std::transform_reduce(candidates_.begin(), candidates_.end(), std::size_t{0}, std::plus(),
                               [](const Tried& tried) { return tried.launches; });
}

bool GroupSearch::is_waiting() const {
  return std::ranges::any_of(candidates_, [](const Tried& it) { return it.times < it.launches; });
}

std::size_t GroupSearch::leader() const {
  std::size_t leader = 0;
  double to_beat = candidates_[0].seconds / kLeastGain;
  for (std::size_t index = 1; index < candidates_.size(); ++index) {
    const Tried& tried = candidates_[index];
    if (tried.times == 0 || tried.seconds >= to_beat) continue;
    to_beat = tried.seconds;
    leader = index;
  }
  return leader;
}

GroupSearch::Tried* GroupSearch::candidate_to_launch() {
  if (launches() >= kMostLaunches) return nullptr;
  // A kernel's very first launch also loads it, and finds the caches cold.
  if (candidates_[0].launches <= launches_to_judge_) return candidates_.data();
  for (Tried& tried : candidates_) {
    if (tried.launches < launches_to_judge_) return &tried;
  }
  if (is_waiting()) return nullptr;

  if (launches() + launches_to_judge_ + kLaunchesToConfirm <= kMostLaunches) {
    for (const Shape& group : groups_.neighbours(best())) {
      if (find(group) == nullptr) return &candidates_.emplace_back(Tried{group});
    }
  }
  Tried* choice = nullptr;
  for (Tried& tried : candidates_) {
    if (tried.seconds > best_seconds() * kContention || tried.launches > launches_to_judge_ + 1)
      continue;
    if (choice == nullptr || tried.seconds < choice->seconds) choice = &tried;
  }
  return choice;
}

std::optional<Shape> GroupSearch::next() {
  Tried* tried = candidate_to_launch();
  if (tried == nullptr) return std::nullopt;
  ++tried->launches;
  return tried->group;
}

void GroupSearch::tell(const Shape& group, double seconds_per_item) {
  Tried* tried = find(group);
  if (tried == nullptr) tried = &candidates_.emplace_back(Tried{group});
  tried->seconds =
      tried->times == 0 ? seconds_per_item : std::min(tried->seconds, seconds_per_item);
  tried->launches = std::max(tried->launches, ++tried->times);
}

}  // namespace stoker::tune
