#include "compile/batching.hpp"

#include <algorithm>

namespace stoker::compile {
namespace {

/// Past this, a compiler's start-up is a small part of a batch, and a larger one only makes its
/// first kernel late.
constexpr std::size_t kMaxBatchCost = 16'000;

bool can_join(const Job& leader, const Job& other) {
  return &leader.compiler == &other.compiler && leader.cache == other.cache && leader.translation &&
         other.translation && leader.translation->merge_key &&
         leader.translation->merge_key == other.translation->merge_key;
}

}  // namespace

std::size_t cost(const Job& job) {
  constexpr std::size_t kBytesPerToken = 4;
  return 1 + (job.translation ? job.translation->tokens : job.source.text.size() / kBytesPerToken);
}

std::vector<JobPointer> take_batch(std::list<JobPointer>& waiting,
                                   std::list<JobPointer>::iterator leader, std::size_t budget) {
  budget = std::min(budget, kMaxBatchCost);
  std::vector<JobPointer> batch{*leader};
  waiting.erase(leader);
  std::size_t total = cost(*batch[0]);
  waiting.remove_if([&](const JobPointer& job) {
    // Rounding to the nearest leaves no stray job for an extra round.
    if (total + cost(*job) / 2 > budget || !can_join(*batch[0], *job)) return false;
    total += cost(*job);
    batch.push_back(job);
    return true;
  });
  return batch;
}

}  // namespace stoker::compile
