#include "compile/build_slots.hpp"

#include <algorithm>
#include <utility>

namespace stoker::compile {
namespace {

/// Tokens that take about as long to compile as a process takes to start.
constexpr std::size_t kCostPerProcess = 3'000;
/// Drivers make contexts one at a time, so more would only keep the first ones from their work.
constexpr std::size_t kMostStarting = 2;

}  // namespace

std::size_t BuildSlots::worth_having(std::size_t cost, const BuildSettings& settings) const {
  if (compiler_.description.compiles_in_parallel) return settings.workers;
  if (!settings.worker_processes || cannot_start_) return 1;
  return std::clamp<std::size_t>(cost / kCostPerProcess, 1, settings.workers);
}

std::optional<BuildSlot> BuildSlots::take() {
  if (compiler_.description.compiles_in_parallel) return BuildSlot();
  // This process comes last: while it compiles, it cannot load what the others have made.
  if (idle_.empty())
    return std::exchange(own_is_busy_, true) ? std::nullopt : std::optional(BuildSlot());
  BuildSlot slot = std::move(idle_.back());
  idle_.pop_back();
  return slot;
}

void BuildSlots::give_back(BuildSlot slot) {
  if (slot) {
    idle_.push_back(std::move(slot));
  } else {
    own_is_busy_ = false;
  }
}

bool BuildSlots::add(std::unique_lock<std::mutex>& lock, std::size_t wanted) {
  // A program would wait longer for a slow binary than for its turn here.
  if (compiler_.description.binary_is_slow || processes_ + 1 >= wanted ||
      starting_ == kMostStarting) {
    return false;
  }
  ++processes_;
  ++starting_;
  lock.unlock();
  BuildSlot slot;
  try {
    slot = std::make_unique<WorkerProcess>(compiler_);
  } catch (const Error& error) {
    // A GPU in exclusive mode, say, takes no second process.
    note_no_worker_process(error);
  }
  lock.lock();
  --starting_;
  cannot_start_ |= !slot;
  if (slot) give_back(std::move(slot));
  return true;
}

}  // namespace stoker::compile
