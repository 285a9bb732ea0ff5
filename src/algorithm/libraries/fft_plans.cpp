#include "algorithm/libraries/fft_plans.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "algorithm/libraries/submit.hpp"

namespace stoker::algorithm::libraries {
namespace {

/// For each device. A plan holds its kernels, and tables outside the pool.
constexpr std::size_t kMostPlans = 64;

struct KeptPlan {
  backend::Transform transform;
  std::shared_ptr<backend::TransformPlan> plan;
};

struct KeptPlans {
  std::mutex mutex;
  std::map<const backend::Transforms*, std::list<KeptPlan>> latest_first;
};

}  // namespace

std::shared_ptr<backend::TransformPlan> plan_for(const Call& call,
                                                 const backend::Transform& transform) {
  // It is never destroyed, since a plan may not call its driver during the exit.
  static auto* const all = new KeptPlans;
  backend::Transforms& library = transforms_for(call);
  std::unique_lock lock(all->mutex);
  std::list<KeptPlan>& kept = all->latest_first[&library];
  if (const auto known = std::ranges::find(kept, transform, &KeptPlan::transform);
      known != kept.end()) {
    kept.splice(kept.begin(), kept, known);
    return known->plan;
  }

  // Making and dropping a plan are slow, and must not hold up other threads' transforms.
  lock.unlock();
  std::shared_ptr<backend::TransformPlan> plan = library.plan(transform);
  std::list<KeptPlan> dropped;
  lock.lock();
  kept.push_front({transform, plan});
  if (kept.size() > kMostPlans) dropped.splice(dropped.end(), kept, std::prev(kept.end()));
  lock.unlock();
  return plan;
}

}  // namespace stoker::algorithm::libraries
